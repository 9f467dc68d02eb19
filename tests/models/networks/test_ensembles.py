from dataclasses import dataclass
from pathlib import Path

import pytest

from models.base.errors import BundleError
from models.networks.ensembles import ENCODERS, load_ensembles
from models.networks.recipe import FAST, Recipe

OTHER = Recipe.model_validate_json(FAST.model_copy(update={"encoder": "other"}).model_dump_json())


def test_a_recipe_gets_the_encoder_that_it_names(monkeypatch):
    @dataclass
    class Other:
        folder: Path
        recipe: Recipe
        runtime: str

    monkeypatch.setitem(ENCODERS, "other", Other)
    assert load_ensembles(Path("bundle"), OTHER, "runtime") == Other(Path("bundle"), OTHER, "runtime")


def test_an_unknown_encoder_is_refused():
    with pytest.raises(BundleError, match="needs the encoder 'other'"):
        load_ensembles(Path("bundle"), OTHER, None)
