from benchmarks import fast_recipe
from models.networks.runtime import Precision
from tests.support import small_slide


def test_every_stage_is_found_and_timed(tmp_path, monkeypatch):
    small_slide(tmp_path / "slide")
    monkeypatch.setattr(fast_recipe, "_REPEATS", 1)
    warm = fast_recipe._warm(tmp_path / "slide", Precision.FLOAT32)
    assert warm.stages_s.keys() == set(fast_recipe._STAGES.values())
