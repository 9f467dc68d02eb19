import subprocess

import numpy as np
import pytest
from PIL import Image

from conformance.phantom import draw_small_core
from models.bundle import Bundle
from tests.support import BRIEF
from training.evaluate.prediction_tables import read_predictions
from training.fit.alterations import OTHER_LABS


@pytest.mark.long
def test_train_fits_both_limits_and_shows_them(tiny_preset, tmp_path):
    lines = ["slide,patient,gleason_score,um_per_px"]
    for patient in range(6):
        for drawn, score in ((0, "benign"), (3, "3+3"), (4, "4+4")):
            name = f"{patient}-{drawn}.png"
            Image.fromarray(draw_small_core([drawn], 10 * patient + drawn, length_mm=0.7)).save(
                tmp_path / name
            )
            lines.append(f"{name},P{patient},{score},0.9")
    (tmp_path / "slides.csv").write_text("\n".join(lines))
    options = "--trunk", tiny_preset, "--members", "3", "--steps", "5", "--batch-size", "12"
    with_other_labs = *BRIEF[:-1], BRIEF[-1].replace('"other_lab_samples": 0', '"other_lab_samples": 18')
    command = *with_other_labs, "train", tmp_path / "slides.csv", "--out", tmp_path / "m", *options
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    manifest = Bundle.open(tmp_path / "m").manifest
    limits = manifest.rule.fitted_limits
    assert manifest.format_version == 3
    assert limits.lower <= manifest.rule.cancer_threshold <= limits.upper
    for text in (run.stdout, (tmp_path / "m/MODEL_CARD.md").read_text("utf-8")):
        assert f"benign under {limits.lower:g}, cancer over {limits.upper:g}" in text
    measures = {(figure["tissue"], figure["measure"]) for figure in manifest.training["figures"]}
    for tissue in ("Real cores", "Composite cores, full length"):
        assert {(tissue, name) for name in ("Sensitivity", "Benign called cancer")} < measures
    assert ("Composite cores of other labs, full length", "Cancer called benign") in measures
    scores = tmp_path / "m.work/scores"
    own, *of_other_labs = (np.load(scores / f"0{lab}.npz")["cancer"].mean() for lab in ("", *OTHER_LABS))
    assert own not in of_other_labs
    held_out = read_predictions(tmp_path / "m.work/cross_validation.csv").judged
    assert len(held_out) == 18
