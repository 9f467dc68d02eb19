PYTHON ?= python3
PEER_PYTHON ?= $(BIN)/python
DATA ?= ../shared/prostate
FOREIGN ?= ../shared/foreign
BIN := .venv/bin

# What `make test` runs, the slowest first: a slide's whole way, the rules of the result, and the second read.
QUICK := tests/plugin/test_node.py tests/plugin/cli/test_analyze.py tests/plugin/web/test_second_read.py \
	tests/plugin/web/test_api.py tests/plugin/peers/test_hl7.py tests/models/test_analysis.py \
	tests/dicom_io/write tests/models/case tests/models/grading tests/training/evaluate/test_evaluation.py

.PHONY: install demo test test-long test-other-files test-marked-long peers lint benchmark benchmark-gpu starter

install: .venv/installed

# EXIT=1 ends the demo without leaving the page open. Only a GPU needs TensorFlow for it.
demo: $(if $(or $(wildcard .venv/installed),$(shell command -v nvidia-smi)),.venv/installed,.venv/installed-demo)
	$(BIN)/gleason-node demo $(if $(SLIDE),--slide "$$SLIDE") $(if $(filter-out 0,$(EXIT)),--exit)

# A file's tests share a node and may build on each other, so loadfile keeps them on one worker.
test: .venv/installed-dev
	$(BIN)/pytest -m 'not long' -n 3 --dist loadfile --no-loadscope-reorder $(QUICK)

# All that `make test` leaves out, so that a new test needs no entry here.
test-long: test-other-files test-marked-long

test-other-files: .venv/installed-dev
	$(BIN)/pytest -m 'not long' -n 3 --dist loadfile $(addprefix --ignore=,$(QUICK))

test-marked-long: .venv/installed-dev
	$(BIN)/pytest -m long -n 2 --dist worksteal --timeout 1800

# After a kill it goes on from its checkpoints. The record of patients is dropped, since no user has the key to it.
starter: .venv/installed
	mkdir -p build/starter/foreign
	cp -f "$(FOREIGN)"/* training/starter_outlines/* build/starter/foreign
	$(BIN)/gleason-node train "$(DATA)" build/starter/foreign --out build/starter/bundle --work build/starter/work \
		--name starter --notes training/starter_notes.md --workers 2
	$(BIN)/python -c 'from pathlib import Path; from training.data.seen import Seen; \
		Seen(images=Seen.load(bundle := Path("build/starter/bundle")).images).save(bundle)'
	rm -rf models/starter
	mv build/starter/bundle models/starter

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks

benchmark-gpu: .venv/installed
	$(BIN)/pip install --disable-pip-version-check -e '.[gpu]'
	$(BIN)/python -m benchmarks --gpu

# Other people's programs that some tests talk to. wsidicomizer needs an environment of its own, and JAX
# stays off the path, or TensorFlow would import it. wsidicomizer's ome-types 0.7 does not import with xsdata 27.
peers: .venv/installed-dev
	$(BIN)/uv venv -q --allow-existing --python $(PEER_PYTHON) .venv/peers/wsidicomizer
	$(BIN)/uv pip install -q --compile-bytecode --python .venv/peers/wsidicomizer wsidicomizer==0.26.1 'xsdata<27'
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python --target .venv/peers/jax --no-deps jax==0.10.2 jaxlib==0.10.2
	npm install --silent --ignore-scripts --prefix .venv/peers dicom-microscopy-viewer@0.48.24 dicomweb-client@0.11

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

# uv takes a fraction of pip's time, but does not read pip's settings for a mirror.
.venv/installed-demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check uv
	echo tensorflow > .venv/not-for-the-demo.txt
	$(BIN)/uv pip install -q --python $(BIN)/python --excludes .venv/not-for-the-demo.txt -e . \
		|| $(BIN)/pip install --disable-pip-version-check -e .
	touch $@

# A service may not write bytecode, and neither uv nor an editable install has written any.
.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -e '.[train]'
	-$(BIN)/python -m compileall -qq -j 0 plugin training conformance dicom_io models .venv/lib
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check -e '.[train,dev]'
	touch .venv/installed $@
