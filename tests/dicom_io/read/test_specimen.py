import highdicom as hd
import pytest
from pydicom.sr.codedict import codes

from dicom_io.read.instance import Instance
from dicom_io.read.specimen import origin_of
from models.case.identity.labelling import Labelling
from models.case.identity.origin import Origin
from plugin.config.settings import Rules
from plugin.pipeline.rules import why_skipped
from tests.support import cut_from, identity_with

RULES = Rules(specimen=["prostat"], stain=["Eosin", "h&e"], skip_description=["frozen"])


def ancestry(header):
    return origin_of(header, Labelling()).model_copy(update={"accession": None})


def test_part_and_block_come_from_the_preparation():
    assert ancestry(cut_from("A", "A-1", "A-1-2")) == Origin(specimen="A", block="A-1", glass="A-1-2 A-1-2")


@pytest.mark.parametrize(
    "junk", ["Unknown", "Unkown", "", "000", "n/a", "-", "Slide 1", "SPECIMEN_01", "TEST"]
)
def test_junk_identifiers_join_no_slides(junk):
    identity = identity_with("x", ContainerIdentifier=junk)
    identity.SpecimenDescriptionSequence[0].SpecimenIdentifier = junk
    assert ancestry(identity) == Origin()


def test_a_specimen_without_steps_is_not_taken_for_a_block():
    identity = identity_with("A-1")
    identity.SpecimenDescriptionSequence[0].SpecimenIdentifier = "A"
    assert ancestry(identity) == Origin(specimen="A", glass="A-1 A")


def skipped(stains=(), site=None, **attributes):
    identity = identity_with(**attributes)
    steps = [hd.SpecimenPreparationStep("S", hd.SpecimenStaining(stains))] if stains else None
    identity.SpecimenDescriptionSequence = [
        hd.SpecimenDescription("S", "1.2", None, steps, specimen_short_description=site)
    ]
    skip = why_skipped([Instance(None, identity, False)], RULES)
    return skip and str(skip)


def test_a_slide_that_says_nothing_or_the_right_things_is_analysed():
    assert skipped() is None
    assert (
        skipped([codes.SCT.HematoxylinStain, codes.SCT.WaterSolubleEosinStain], "Prostate, left apex") is None
    )
    assert skipped(["H & E"]) is None


def test_any_other_is_skipped_with_its_rule():
    assert skipped(site="Skin") == 'rules.specimen: "Skin" holds none of prostat'
    assert skipped([codes.SCT.HematoxylinStain, "p63"]).startswith("rules.stain")
    assert skipped(SeriesDescription="FROZEN section").startswith("rules.skip_description")
