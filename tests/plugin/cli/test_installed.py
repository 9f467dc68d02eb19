"""The product as a user gets it: in a new environment, outside the checkout, with no network."""

import shutil
import subprocess
import sys

import pytest

from tests.support import PROGRAMS, ROOT, require, results_in, small_slide, without_network

UV = PROGRAMS / "uv"


def run(*command, **options):
    return subprocess.run(command, check=True, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed anew so that .gitignore has its say."""
    require(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("source") / "gleason-node"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "gleason-data"))
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_it_analyses_a_slide_with_no_network(repository, tmp_path, origin):
    offline = without_network()
    package = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(UV, "build", "-q", "--python", sys.executable, "--out-dir", tmp_path, repository)
        (package,) = tmp_path.glob("*.whl")
    run(UV, "venv", "-q", "--python", sys.executable, tmp_path / "env")
    run(UV, "pip", "install", "-q", "--python", tmp_path / "env/bin/python", package)
    small_slide(tmp_path / "slide")
    program = tmp_path / "env/bin/gleason-node"
    run(*offline, program, "analyze", "slide", "--out", "out", cwd=tmp_path)
    (result,) = results_in(tmp_path / "out").values()
    assert (result["status"], len(result["cores"])) == ("cancer", 1)

    if origin == "wheel":  # the node needs the package's templates and migrations too
        demo = run(program, "demo", "--exit", cwd=tmp_path, capture_output=True, text=True).stdout
        assert demo.count("heat map") == 4 * 5
        assert "Positive cores: 2 of 6" in demo
        assert "DEMO-1, specimen D: possible missed cancer" in demo
        assert "The slides are drawings" in demo
        assert list((tmp_path / "env").glob("lib/*/site-packages/plugin/web/templates/worklist.html"))
    shutil.rmtree(tmp_path / "env")
