"""int8 gives the findings of float32, or leaves the section to it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.phantom import BENIGN, as_pyramid, draw_tissue, on_glass
from models.analysis import Model, analyse
from models.base.errors import BundleError
from models.base.threads import side_by_side
from models.bundle import STARTER_BUNDLE, Bundle, checksums
from models.grading import close_calls
from models.grading.close_calls import MARGIN, is_close_call, is_near_an_edge
from models.grading.decision import decide_isup
from models.grading.features import ScoredCore
from models.grading.findings import CoreFindings
from models.grading.trees import Prediction
from models.networks import int8
from models.networks.graphs.library import ops, ov
from models.networks.graphs.reading import framing_bytes, taking_bytes
from models.networks.interface import Precision, graph_files, int8_files
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.processor import Processor
from models.networks.scores import Scores
from training.fit.networks import export_int8
from training.fit.networks.export import export_graph

RULE = Bundle.open(STARTER_BUNDLE).manifest.rule.model_copy(update={"cancer_threshold": 0.2})
INT8, BOTH, FLOAT32 = (f"CPU, {name}, OpenVINO" for name in ("int8", "int8 and float32", "float32"))


def with_int8():
    """Even on a processor that gains nothing by it."""
    runtime = OpenVinoRuntime()
    runtime.allows_int8 = True
    return runtime


def drawn(kinds, length_px=800):
    """A core of each kind, 1,200 px apart."""
    outline, rng = np.zeros((1200, length_px + 200), bool), np.random.default_rng(0)
    outline[100:400, 100:-100] = True
    cores = [on_glass(draw_tissue(kind, *outline.shape[::-1], rng), outline) for kind in kinds]
    return as_pyramid(np.vstack(cores))


def patches(count):
    rng = np.random.default_rng(1)
    return [draw_tissue((BENIGN, 3, 4, 5)[number // 2 % 4], 192, 192, rng) for number in range(count)]


def sealed(folder):
    manifest = Bundle.open(STARTER_BUNDLE).manifest
    manifest.model_copy(update={"sha256": checksums(folder, manifest.recipe)}).save(folder)
    return Bundle.open(folder)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = shutil.copytree(STARTER_BUNDLE, tmp_path_factory.mktemp("int8") / "bundle")
    for name in ("trunk.keras", "detection.keras", "pattern.keras"):
        if not graph_files(folder / name)[0].exists():
            export_graph(folder / name)
    if not int8_files(folder / "trunk.keras")[0].exists():
        export_int8.export_int8(folder, patches(48))
    return sealed(folder)


@pytest.fixture(scope="module")
def models(bundle):
    return Model.load(bundle, with_int8()), Model.load(bundle, OpenVinoRuntime(Precision.FLOAT32))


def with_threshold(model, threshold):
    rule = model.manifest.rule.model_copy(update={"cancer_threshold": threshold})
    return replace(model, manifest=model.manifest.model_copy(update={"rule": rule}))


def test_the_second_pass_holds_the_activations_of_half_as_many_regions(bundle, monkeypatch):
    monkeypatch.setattr(Processor, "here", lambda: Processor(True, 2, "avx512bw"))
    exact = Model.load(bundle, OpenVinoRuntime()).int8.exact
    backbone, regions = exact.backbone(512), np.full((6, 1, 504, 504, 3), 200, np.uint8)
    assert len(list(side_by_side(backbone, regions, exact.runtime.threads))) == 6
    assert (exact.runtime.threads, backbone._idle.qsize()) == (2, 1)


def test_int8_is_used_and_named_unless_it_is_turned_off(models, monkeypatch):
    monkeypatch.setattr(close_calls, "is_close_call", lambda *_: False)
    (rounded, rounded_maps), (exact, exact_maps) = (analyse(drawn([4]), model) for model in models)
    assert (
        (rounded_maps.device, exact_maps.device) == tuple(model.device for model in models) == (INT8, FLOAT32)
    )
    assert 0 < np.abs(rounded_maps.heat_maps.probabilities - exact_maps.heat_maps.probabilities).mean() < 0.02
    assert rounded.status == exact.status
    assert rounded.unfamiliarity == exact.unfamiliarity


def test_framing_the_pixels_as_bytes_changes_no_feature(bundle):
    core, batch = ov.Core(), patches(1)[0][None, :100]
    graphs = [
        rewrite(core.read_model(int8_files(bundle.folder / "trunk.keras")[0]))
        for rewrite in (framing_bytes, taking_bytes)
    ]
    pads = [node for graph in graphs for node in graph.get_ops() if node.get_type_name() == "Pad"]
    assert [pad.get_element_type() for pad in pads] == [ov.Type.u8, ov.Type.f32]
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    np.testing.assert_array_equal(*(core.compile_model(graph, "CPU", settings)(batch)[0] for graph in graphs))


def test_a_slide_near_a_calibrated_threshold_gets_the_findings_of_float32(models):
    slide = drawn([4])
    threshold = analyse(slide, models[1])[0].cancer_probability - 0.001
    (found, maps), (exact, exact_maps) = (
        analyse(slide, with_threshold(model, threshold)) for model in models
    )
    assert maps.device == FLOAT32
    np.testing.assert_allclose(maps.heat_maps.probabilities, exact_maps.heat_maps.probabilities, atol=1e-4)
    assert (found.status, found.isup, found.gleason_score) == (exact.status, exact.isup, exact.gleason_score)


def test_a_slide_of_a_few_patches_is_scored_once_in_float32(models):
    passes, slide = [], drawn([4], 400)
    _, maps = analyse(slide, models[0], passes.append)
    assert len(maps.heat_maps.patches.cells) < close_calls.LEAST_PATCHES
    assert (maps.device, passes.count(1)) == (FLOAT32, 1)


def test_only_the_section_in_doubt_is_judged_again(models, monkeypatch):
    monkeypatch.setattr(
        close_calls, "is_close_call", lambda section, *_: section.scores.cancer.mean() > middle
    )
    slide = drawn([BENIGN, 4], 2800)
    exact = analyse(slide, models[1])[1].heat_maps
    middle, is_lower = exact.probabilities[:, 0].mean(), exact.patches.cells[:, 0] > 1200 // 64
    maps = analyse(slide, models[0])[1]
    changes = np.abs(maps.heat_maps.probabilities - exact.probabilities)
    assert maps.device == BOTH
    assert changes[is_lower].max() < 1e-4 < changes[~is_lower].max()


def test_a_second_pass_in_several_parts_gives_the_scores_of_float32(models, monkeypatch):
    monkeypatch.setattr(close_calls, "is_close_call", lambda *_: True)
    monkeypatch.setattr(int8, "_MOST_PATCHES_AT_ONCE", 70)
    done, slide = [], drawn([BENIGN, 4], 1600)
    maps, exact = analyse(slide, models[0], done.append)[1], analyse(slide, models[1])[1].heat_maps
    assert len(exact.patches.cells) > 3 * 70
    assert maps.device == FLOAT32
    np.testing.assert_allclose(maps.heat_maps.probabilities, exact.probabilities, atol=1e-4)
    second_pass = done[done.index(1) + 1 :]
    assert (second_pass, second_pass.count(1)) == (sorted(second_pass), 1)


@given(st.lists(st.integers(1, 100), min_size=5, max_size=5), st.floats(0, 1), st.randoms())
def test_away_from_the_edges_no_move_within_the_margin_changes_the_grade(weights, cancer_probability, random):
    grades = np.array(weights) / sum(weights)
    isup = decide_isup(cancer_probability, grades, RULE.cancer_threshold)
    found = CoreFindings.model_construct(
        cancer_probability=cancer_probability, grade_probabilities=tuple(grades), isup=isup
    )
    moved, (source, target) = grades.copy(), random.sample(range(5), 2)
    moved[[source, target]] += np.array([-1, 1]) * min(MARGIN, grades[source])
    others = {
        decide_isup(cancer_probability + move, moved, RULE.cancer_threshold) for move in (-0.029, 0.029)
    }
    assert is_near_an_edge(found, RULE) or others == {isup}


@pytest.mark.parametrize(
    ("cancer", "grades", "is_close"),
    [
        (lambda score: 0.9, (1, 0, 0, 0, 0), False),
        (lambda score: 0.1, (0.66, 0.34, 0, 0, 0), False),  # a benign core has no grade
        (lambda score: 0.18, (1, 0, 0, 0, 0), True),
        (lambda score: 0.9, (0.68, 0.32, 0, 0, 0), True),
        (lambda score: 0.9 if score > 0.605 else 0.8, (1, 0, 0, 0, 0), True),  # a step in the trees
        (lambda score: 0.9 if score > 0.605 else 0.876, (1, 0, 0, 0, 0), True),  # the next may be as near
        (lambda score: 0.9 if score > 0.605 else 0.89, (1, 0, 0, 0, 0), False),
    ],
)
def test_what_a_close_call_is(cancer, grades, is_close):
    class Trees:
        def predict(self, features):
            return Prediction(cancer(features["mean"].mean()), np.array(grades, float), 0.5)

    scores = Scores(np.full((50, 3), 0.6), np.tile([0.998, 0.001, 0.001], (50, 3, 1)))
    section = ScoredCore(scores, np.full(50, 0.003), np.linspace(0, 2, 50), 2)
    assert is_close_call(section, Trees(), RULE, 0.1) == is_close


@pytest.mark.parametrize(("count", "is_close"), [(1, True), (9, True), (49, True), (50, False)])
def test_a_section_of_a_few_patches_is_a_close_call_however_clear_it_seems(count, is_close):
    class Trees:
        def predict(self, features):
            return Prediction(0.9, np.array([1.0, 0, 0, 0, 0]), 0.5)

    scores = Scores(np.full((count, 3), 0.99), np.tile([0.998, 0.001, 0.001], (count, 3, 1)))
    section = ScoredCore(scores, np.full(count, 0.003), np.linspace(0, 0.4, count), 0.4)
    assert is_close_call(section, Trees(), RULE, 0.1) == is_close


def test_a_step_in_the_trees_between_two_neighbouring_patterns_is_a_close_call():
    """All patches moving by one error take pattern 3 from 0.500 to 0.525."""

    class Trees:
        def predict(self, features):
            moved = 0.05 * (features["pattern_3_share"].mean() > 0.52)
            return Prediction(0.9, np.array([0, 0, 0.1 + moved, 0.9 - moved, 0]), 0.5)

    scores = Scores(np.full((2000, 3), 0.99), np.tile([0.5, 0.499, 0.001], (2000, 3, 1)))
    section = ScoredCore(scores, np.full(2000, 0.003), np.linspace(0, 10, 2000), 10)
    assert [is_close_call(section, Trees(), RULE, error) for error in (0.05, 0.1)] == [False, True]


def test_a_graph_that_is_wrong_on_this_processor_is_not_used(bundle, tmp_path, caplog):
    folder = shutil.copytree(bundle.folder, tmp_path / "bundle")
    graph = ov.Core().read_model(int8_files(bundle.folder / "trunk.keras")[0])
    result = graph.get_result()
    result.input(0).replace_source_output(ops.negative(result.input_value(0)).output(0))
    ov.save_model(graph, int8_files(folder / "trunk.keras")[0], compress_to_fp16=False)
    with pytest.raises(BundleError, match=r"trunk\.int8\.\w+ does not match its checksum"):
        Bundle.open(folder)
    assert "int8" not in Model.load(sealed(folder), with_int8()).device
    assert "int8 is not used" in caplog.text


def test_a_graph_of_an_earlier_backbone_is_not_used(bundle, tmp_path, caplog):
    folder = shutil.copytree(bundle.folder, tmp_path / "bundle")
    weights = graph_files(folder / "trunk.keras")[1]
    content = bytearray(weights.read_bytes())
    content[4_000_000] ^= 1
    weights.write_bytes(content)
    assert "int8" not in Model.load(sealed(folder), with_int8()).device
    assert "made from another backbone" in caplog.text


@pytest.mark.parametrize("is_typical", [True, False])
def test_a_bundle_gets_an_int8_graph_only_if_unseen_patches_keep_their_scores(
    bundle, tmp_path, is_typical, caplog
):
    folder = shutil.copytree(bundle.folder, tmp_path / "bundle", ignore=shutil.ignore_patterns("*.int8.*"))
    given = patches(32)
    if not is_typical:  # ranges that are set on nearly flat grey give ten times the error allowed
        given[::2] = [124 + patch // 32 for patch in given[::2]]
    export_int8.export_int8(folder, given)
    assert [path.exists() for path in int8_files(folder / "trunk.keras")] == [is_typical] * 2
    assert ("gets no int8 graph" in caplog.text) != is_typical
    assert ("int8" in Model.load(sealed(folder), with_int8()).device) == is_typical
