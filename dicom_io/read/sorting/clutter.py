"""Files that are known to be no slides are recognised here. Whatever else cannot be read may be a slide."""

import re
from collections.abc import Iterable
from pathlib import Path

# Some of these start as text, and a failed download or a Git LFS pointer is text under any name.
_SLIDES_AND_ARCHIVES = re.compile(
    r"\.(dcm|dicom|svs|svslide|afi|ndpis?|vm[su]|mrxs|scn|bif|(qp|bt)?tiff?|btf|tf[28]|czi|zvi|i2?syntax|vsi|ets|kfb|"
    r"sdpc|mdsx?|tmap|nd2|lif|dzi|szi|png|jpe?g|jp2|jxl|webp|bmp|heic|zip|7z|rar|tar|t?gz|bz2|xz|zst)$",
    re.IGNORECASE,
)
_DOCUMENTS_AND_PROGRAMS = re.compile(
    r"(\.(txt|csv|tsv|json|geojson|xml|html?|md|log|ini|pdf|rtf|docx?|xls[xm]?|pptx?|od[tsp]|msg|eml|hl7|"
    r"ndpa|qpdata|qpproj|qpproj\.backup|exe|dll|jar|chm|ico|lnk|pyc|swp|sqlite|md5|sha\d+)|"
    r"^(e?h?thumbs(_vista)?\.db|\.ds_store|\.gitkeep|\.localized|\.directory|icon\r|lockfile))$",
    re.IGNORECASE,
)
_SIDE_PICTURE = r"([-_. ]+(label|macro|overview|thumb(nail)?|preview))?\.(png|jpe?g|bmp)"
_RESULT_FOLDER, _RESULT_FILES = re.compile(r".+-[0-9a-f]{8}"), ("result.json", "inspect.json")
_PROBE_BYTES = 4096


def is_clutter_name(name: str) -> bool:
    """Tell whether a file's name is that of a document, a program or a system file."""
    return bool(_DOCUMENTS_AND_PROGRAMS.search(name))


def is_clutter(path: Path) -> bool:
    """Tell whether a file is known to be no slide, by its name or because it is text or a PDF."""
    if is_clutter_name(path.name):
        return True
    if _SLIDES_AND_ARCHIVES.search(path.name):
        return False
    with path.open("rb") as file:
        start = file.read(_PROBE_BYTES)
        file.seek(max(path.stat().st_size - _PROBE_BYTES, 0))
        is_text = start and not re.search(rb"[\x00-\x08]", start + file.read())
    return bool(is_text or start.startswith(b"%PDF"))


def is_our_result(path: Path) -> bool:
    """Tell whether a file lies in a slide's result folder that `analyze` or `inspect` wrote."""
    folder = path.parent
    return bool(_RESULT_FOLDER.fullmatch(folder.name)) and any(
        (folder / name).exists() for name in _RESULT_FILES
    )


def side_pictures(slide: Path, names: Iterable[str], neighbours: Iterable[Path]) -> list[Path]:
    """Return the label and overview pictures that lie beside a slide's file and bear one of its names."""
    pattern = re.compile(f"({'|'.join(map(re.escape, names))}){_SIDE_PICTURE}", re.IGNORECASE)
    return [path for path in neighbours if path.parent == slide.parent and pattern.fullmatch(path.name)]
