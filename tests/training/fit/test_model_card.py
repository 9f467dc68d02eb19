"""Tests that a card and its file of figures say what the manifest holds."""

import csv
import re

from models.bundle import STARTER_BUNDLE, Bundle
from tests.support import ROOT
from training.fit.card_figures import Figure
from training.fit.limits import limits_wording
from training.fit.model_card import write_model_card

MANIFEST = Bundle.open(STARTER_BUNDLE).manifest
NOTES = (ROOT / "training/starter_notes.md").read_text("utf-8")
CARD = (STARTER_BUNDLE / "MODEL_CARD.md").read_text("utf-8")


def figures_in(folder):
    """Read a bundle's file of figures into the form that they have in the manifest."""
    with (folder / "figures.csv").open(encoding="utf-8-sig", newline="") as file:
        return [Figure.model_validate(row | {"estimate": row}).model_dump() for row in csv.DictReader(file)]


def test_a_new_card_has_the_main_figures_and_the_file_has_all(tmp_path):
    write_model_card(tmp_path, MANIFEST, NOTES)
    card = (tmp_path / "MODEL_CARD.md").read_text("utf-8")
    assert "| Real cores, karolinska | Sensitivity | 14 | 0.71 (0.50 to 0.93) |" in card
    assert "| Composite cores, full length | Specificity | 348 | 0.35 (0.30 to 0.40) |" in card
    assert "Other organ" not in card
    assert NOTES.strip() in card
    assert figures_in(tmp_path) == MANIFEST.training["figures"]


def test_the_starters_figures_and_limits_are_its_manifests():
    assert figures_in(STARTER_BUNDLE) == MANIFEST.training["figures"]
    shown = re.findall(r"\| (\d+) \| (\d\.\d\d \(.*?\)) \|", CARD)
    figures = map(Figure.model_validate, MANIFEST.training["figures"])
    assert len(shown) == 5
    assert set(shown) <= {(str(figure.count), str(figure.estimate)) for figure in figures}
    assert limits_wording(MANIFEST.rule.limits) in CARD


def test_the_starters_card_has_the_notes_that_a_new_starter_would_get():
    for section in NOTES.split("## ")[1:]:
        assert section.strip() in CARD
