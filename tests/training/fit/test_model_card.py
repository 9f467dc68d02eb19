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


def test_the_starters_card_and_figures_are_what_its_manifest_and_notes_give(tmp_path):
    write_model_card(tmp_path, MANIFEST, NOTES)
    assert (tmp_path / "MODEL_CARD.md").read_text("utf-8") == CARD
    assert figures_in(tmp_path) == figures_in(STARTER_BUNDLE) == MANIFEST.training["figures"]
    assert "Other organ" not in CARD
    assert limits_wording(MANIFEST.rule.limits) in CARD
    assert all(section.strip() in CARD for section in NOTES.split("## "))


def test_the_card_shows_real_cores_only_of_a_source_whose_stain_cannot_give_the_answer_away():
    figures = {(row["tissue"], row["measure"]): Figure(**row) for row in MANIFEST.training["figures"]}
    assert set(re.findall(r"\| (Real cores.*?) \|", CARD)) == {"Real cores, karolinska"}
    assert f"| AUC for cancer | {figures['Real cores, karolinska', 'AUC for cancer'].estimate} |" in CARD
    missed = figures["Real cores, karolinska", "Cancer called benign at the shipped limits"]
    assert f"| Cancers called benign | {round(14 * missed.estimate.value)} of 14 (" in CARD
