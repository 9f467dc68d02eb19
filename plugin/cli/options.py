"""Several commands share these options."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from models.bundle import Bundle

ConfigOption = Annotated[Path | None, Option(metavar="FILE", help="A settings file, as init writes it.")]
ModelOption = Annotated[
    Path | None, Option(metavar="BUNDLE", help="A model's folder.", show_default="the starter model")
]
DataOption = Annotated[
    Path | None, Option(metavar="DIR", help="The node's data folder.", show_default="the settings'")
]
UmPerPxOption = Annotated[
    float | None,
    Option(
        min=0.05,
        max=100,
        metavar="X",
        help="The size of the finest pixels in µm, in place of any that a file states.",
    ),
]


def open_bundle(folder: Path | None) -> "Bundle":
    """Open the bundle that --model names, or else the starter model."""
    from models.bundle import STARTER_BUNDLE, Bundle

    return Bundle.open(folder or STARTER_BUNDLE)
