import pytest

from models.base.errors import DataError
from training.fit import options
from training.fit.options import chosen_recipe


def test_either_flag_names_the_encoder(monkeypatch):
    monkeypatch.setattr(options, "find_spec", lambda module: True)
    assert chosen_recipe("encoder", "a/b", None) == chosen_recipe("encoder", None, None, "a/b")
    assert chosen_recipe("encoder", "a/b", None).first_weights == "a/b"
    assert chosen_recipe("encoder", None, None).first_weights == "owkin/phikon"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fast", None, None, "a/b"), "add --recipe encoder"),
        (("encoder", "a/b", None, "c/d"), "two encoders"),
        (("encoder", None, "random"), "--weights to the paper's"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        chosen_recipe(*arguments)


def test_without_pytorch_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(options, "find_spec", lambda module: module != "torch")
    with pytest.raises(DataError, match=r"\(torch\): install gleason-node with its \[encoder\] extra"):
        chosen_recipe("encoder", None, None)
