import json

from models.networks.recipe import FAST
from training.data.cohort import read_cohort
from training.fit.run import Run

# As the first release wrote it, for the table below.
RELEASED_CLAIM = {
    "format_version": 1,
    "data_sha256": "34e3372516c0b89cea5a28ae97c50a1e669261e232aaf74d8391dc112d4cadf3",
    "seed": 0,
    "recipe": {
        "name": "fast",
        "shared_trunk": True,
        "first_weights": "hf://timm/resnet18.a1_in1k",
        "um_per_px": 0.9,
        "window_px": 192,
        "stride_px": 64,
        "context_px": 112,
        "members": 30,
        "fold_share": 1.0,
        "folds": 3,
        "steps": 1200,
        "crop_px": 144,
        "batch_size": 32,
        "learning_rate": 0.0006,
        "head_windows": 4000,
        "reference_windows": 2000,
    },
}


def test_a_run_that_the_first_release_began_goes_on(tmp_path):
    rows = ["slide,patient,gleason_score,um_per_px", "a.png,1,3+4,0.9", "b.png,2,negative,0.9"]
    (tmp_path / "slides.csv").write_text("\n".join(rows))
    for name in "ab":
        (tmp_path / f"{name}.png").write_text(name)
    (work := tmp_path / "work").mkdir()
    (work / "run.json").write_text(json.dumps(RELEASED_CLAIM))
    run = Run(read_cohort([tmp_path / "slides.csv"]), FAST, 0, work, print)
    with run.claimed():
        assert run.data_sha256 == RELEASED_CLAIM["data_sha256"]
