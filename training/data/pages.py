"""This module writes HTML pages that hold their plots, and so need no network."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from models.grading.findings import RESEARCH_USE_ONLY


def write_page(template: str, path: Path, **values: Any) -> None:
    """Fill one of the package's templates with the values, and write it to `path`."""
    templates = Environment(loader=PackageLoader("training"), autoescape=True, undefined=StrictUndefined)
    templates.filters["data_url"] = _data_url
    path.write_text(templates.get_template(template).render(notice=RESEARCH_USE_ONLY, **values), "utf-8")


def _data_url(figure: Figure) -> str:
    """Return a figure as a PNG in a data URL."""
    figure.savefig(picture := io.BytesIO(), format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
