"""Draws a focus as through a 10x objective, plain and outlined side by side, with scale bars."""

from pathlib import Path

from PIL import Image, ImageDraw

from dicom_io.write.pictures.picture import font
from models.grading.findings import Focus, Status
from models.grading.maps import CLOSE_UP_UM_PER_PX, CloseUp

_GAP_PX, _BAR_UM = 16, 100
_COLOURS = {Status.CANCER: "#c8102e", Status.SUSPICIOUS: "#e08a00"}
_FRAME = "#9aa5b1"
_VEIL = 0.35  # how far the tissue outside the focus fades to white


def close_up_name(focus: Focus) -> str:
    """Return the name of a focus's picture in its slide's folder of results. Only the top foci have one."""
    return f"focus-{focus.rank}.jpg"


def save_close_up(close_up: CloseUp, folder: Path) -> None:
    """Write a focus's picture into a folder of results."""
    close_up_picture(close_up).save(folder / close_up_name(close_up.outline.focus), quality=85)


def close_up_picture(close_up: CloseUp) -> Image.Image:
    """Draw the tissue twice: as it is, and with the focus outlined and its surroundings faded."""
    plain, corners = Image.fromarray(close_up.pixels), [tuple(corner) for corner in close_up.corners_px]
    inside = Image.new("1", plain.size)
    ImageDraw.Draw(inside).polygon(corners, 1)
    outlined = Image.composite(
        plain, Image.blend(plain, Image.new("RGB", plain.size, "white"), _VEIL), inside
    )
    for colour, width_px in (("white", 9), (_COLOURS[close_up.outline.focus.status], 5)):
        ImageDraw.Draw(outlined).line([*corners, *corners[:2]], colour, width_px, joint="curve")
    pair = Image.new("RGB", (2 * plain.width + _GAP_PX, plain.height), "white")
    for left, pane in ((0, plain), (plain.width + _GAP_PX, outlined)):
        pair.paste(pane, (left, 0))
        ImageDraw.Draw(pair).rectangle(
            (left, 0, left + plain.width - 1, plain.height - 1), outline=_FRAME, width=2
        )
        _draw_scale_bar(ImageDraw.Draw(pair), left + 20, plain.height - 20)
    return pair


def _draw_scale_bar(draw: ImageDraw.ImageDraw, left: int, bottom: int) -> None:
    """Draw a bar of 100 µm on white, from this bottom left corner."""
    right = left + _BAR_UM / CLOSE_UP_UM_PER_PX
    draw.rectangle((left - 8, bottom - 44, right + 8, bottom + 8), "white")
    draw.rectangle((left, bottom - 6, right, bottom), "black")
    draw.text(((left + right) / 2, bottom - 12), f"{_BAR_UM} µm", "black", font(24), "ms")
