import re

import pytest

from models.case.identity.filing import Filing, choose_case
from models.case.identity.identifiers import Patient, is_same_accession
from models.case.identity.labelling import Labelling, OrderLine
from models.case.identity.origin import Origin
from models.case.identity.stain_names import is_other_stain, other_stain_in
from models.case.sites import sector_of

PATTERN = re.compile(
    r"(?P<accession>S\d+-\d+)-(?P<specimen>[A-Z])(?P<block>\d+)-(?P<level>\d+)(-(?P<stain>.+))?"
)


def test_the_table_overrules_the_barcode_and_the_barcode_the_header():
    lines = [
        OrderLine(container="s26-001-a1-2", block="7"),
        OrderLine(accession="S26-1", specimen="a", site="L apex"),
    ]
    origin = Labelling(PATTERN, lines=lines).origin(
        "S26-1-A1-2", Origin(specimen="Part 1", block="x", stain="H&E")
    )
    assert origin.model_dump(exclude_defaults=True) == {
        **{"accession": "S26-1", "specimen": "A", "block": "7", "level": "2"},
        **{"glass": "S26-1-A1-2", "site": "L apex", "stain": "H&E"},
    }


def test_either_header_or_barcode_can_rule_out_h_and_e():
    for barcode, header in (("S26-1-A1-2-PIN4", "H&E"), ("S26-1-A1-2-HE", "PIN4")):
        origin = Labelling(PATTERN).origin(barcode, Origin(stain=header))
        assert (origin.is_other_stain, origin.stain) == (True, "PIN4")


@pytest.mark.parametrize(
    "name",
    [
        None,
        "n/a",
        "HE",
        "H&E",
        "h & e",
        "H+E",
        "H/E",
        "HE2",
        "L1_HE",
        "H&Ex3",
        "HES",
        "Hematoxylin stain",
        "haematoxylin, eosin",
        "01",
    ],
)
def test_names_of_h_and_e_or_of_nothing(name):
    assert not is_other_stain(name, ["1"])


@pytest.mark.parametrize(
    "name", ["p63", "PIN4", "ERG", "HER2", "IHC", "PAS", "hematoxylin stain, CK5", "H&E + AMACR", "02"]
)
def test_names_of_other_stains(name):
    assert is_other_stain(name, ["1"])


def test_a_description_counts_only_if_it_is_clear():
    texts = "Prostate p63/AMACR", "H&E, IHC to follow", "Prostate biopsy, Bergen", "back 12"
    assert [other_stain_in(text) for text in texts] == ["p63", None, None, None]


def test_accessions_as_barcodes_shorten_them():
    assert all(is_same_accession("S26-0012", other) for other in ("s26/12", "S260012", "12", "UH-S26-12"))
    assert not any(
        is_same_accession("S26-0012", other) for other in ("S26-112", "S25-12", "S26-1", "S26-12-1")
    )


def filing(study, accession="", barcode=None, patient="1"):
    return Filing(study, accession, barcode, Patient(patient, ""))


@pytest.mark.parametrize(
    ("new", "case"),
    [
        (filing("2", "s-01"), "first"),
        (filing("2", "", "S-1"), "first"),
        (filing("2", "", "S-1", patient=""), "first"),
        (filing("1", "S-2"), "first"),
        (filing("2", "S-1", patient="2"), None),
        (filing("2", "S-2", "S-1"), None),
        (filing("1", "", "S-2"), None),
        (filing("2", "Unknown"), None),
    ],
)
def test_one_accession_and_patient_is_one_case(new, case):
    assert choose_case(new, {"first": [filing("1", "S-1")], "nameless": [filing("9", "Unknown")]}) == case


@pytest.mark.parametrize(
    ("site", "sector"),
    [
        ("Prostate, left apex", ("left", "apex", False)),
        ("R lat. base", ("right", "base", True)),
        ("LLM", ("left", "mid", True)),
        ("RML", ("right", "mid", True)),
        ("LA", ("left", "apex", False)),
        ("Left medial mid", ("left", "mid", False)),
        ("Left base and apex", None),
        ("MRI target 1", None),
        (None, None),
    ],
)
def test_a_site_is_drawn_only_where_it_is_clear(site, sector):
    assert sector_of(site) == sector
