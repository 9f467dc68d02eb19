"""The `explain` command shows a slide among the training tissue, and the pixels behind a score."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from sklearn.manifold import TSNE

from dicom_io.read.formats import open_any_slide
from models.analysis import Model
from models.base.arrays import Floats, Ints, Rgb
from models.base.errors import DataError
from models.networks.encoder.frozen_encoder import FrozenEncoder
from models.networks.keras_runtime import load_model
from models.networks.patches import Progress
from models.networks.recipe import FEATURE_STRIDE_PX
from models.networks.regions import read_region
from models.quality.checks import require_gradable
from models.quality.coverage import require_judged
from models.quality.evidence import PatchSample
from models.quality.out_of_distribution import Reference
from models.slide.levels import Box, Level, grading_level, tiles
from models.slide.morphology import cut
from models.slide.reading import read_overview
from models.slide.tissue import Segmentation, segment
from training.data.labels import Label
from training.data.pages import write_page
from training.explain.occlusion import occlusion_map
from training.explain.relevance import relevance_map
from training.fit.networks.inception import Inception

EXPLANATION_PAGE = "explanation.html"
_EMBEDDED_PATCHES = 300
_DEFAULT_SIDE_MM, _LARGEST_SIDE_MM = 0.5, 2.0
_LABEL_COLOURS = {1: "#009e73", 2: "#b0a090", 3: "#e6b800", 4: "#e61e1e", 5: "#6e1478"}


@dataclass(frozen=True)
class _Relevance:
    """A region's pixels, with each one's part in the probability of cancer."""

    box: Box  # in the segmentation's pixels: whole patches, and what the backbone sees around them
    pixels: Rgb
    values: Floats
    probabilities: list[float]


def write_explanation(
    files: Sequence[Path], model: Model, region_mm: tuple[float, ...] | None, out: Path, progress: Progress
) -> None:
    """Write a page with a t-SNE plot of the slide's patches and a relevance map of one region.

    The region is its left, top, width and height. Without one, the most suspicious spot is taken.
    """
    recipe = model.manifest.recipe
    with open_any_slide(files) as slide:
        level, overview = grading_level(slide.levels), read_overview(slide.levels, recipe.mask_um_per_px)
        masks = segment(overview, recipe.mask_um_per_px)
        require_gradable(overview, masks)
        region = _checked_box(region_mm, masks) if region_mm else None
        patches, scores = model.ensembles.score(level, masks, lambda done: progress(0.5 * done))
        require_judged(patches, masks)
        cancer = scores.cancer.mean(axis=1)
        sampled = PatchSample.read(level, masks, patches, recipe, _EMBEDDED_PATCHES)
        if region is None:
            row, column = patches.cells[sampled.numbers[cancer[sampled.numbers].argmax()]].tolist()
            margin = round(_DEFAULT_SIDE_MM * 500 / masks.um_per_px - recipe.cell_side / 2)
            region = Box(column, row, 1, 1).scaled(recipe.cell_side).grown(margin)
        relevance = _relevance(level, masks, region, model, lambda done: progress(0.5 + 0.4 * done))
    features = sampled.embedded(model.ensembles, scores).deep
    figures = {
        "tsne": _tsne(features, cancer[sampled.numbers], model.reference),
        "relevance": _relevance_figure(overview, relevance, masks.um_per_px / 1000),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=130)
    np.save(out / "relevance.npy", relevance.values)
    write_page(
        "explanation.html",
        out / EXPLANATION_PAGE,
        name=files[0].name,
        model=model.manifest.identity,
        corner_mm=[px * masks.um_per_px / 1000 for px in (relevance.box.left, relevance.box.top)],
        um_per_px=recipe.um_per_px,
        by_occlusion=isinstance(model.ensembles, FrozenEncoder),
        probabilities=relevance.probabilities,
        total=float(relevance.values.sum()),
        **figures,
    )
    progress(1)


def _checked_box(region_mm: tuple[float, ...], masks: Segmentation) -> Box:
    """Return the region in the mask's pixels, or raise DataError if it is too large or empty."""
    height_mm, width_mm = (px * masks.um_per_px / 1000 for px in masks.tissue.shape)
    if not all(0 < side <= _LARGEST_SIDE_MM for side in region_mm[2:]) or not all(
        map(math.isfinite, region_mm)
    ):
        raise DataError(f"a region's width and height must be over 0 and at most {_LARGEST_SIDE_MM:g} mm")
    box = Box(*(math.ceil(mm * 1000 / masks.um_per_px) for mm in region_mm))
    if not masks.tissue[box.clipped(*masks.tissue.shape[::-1]).slices].any():
        raise DataError(
            f"there is no tissue in that region; the slide is {width_mm:.1f} x {height_mm:.1f} mm"
        )
    return box


def _relevance(
    level: Level, masks: Segmentation, region: Box, model: Model, progress: Progress
) -> _Relevance:
    """Cover the region with patches, and add up their relevance maps.

    Each patch hands down its probability times its share of tissue.
    """
    recipe = model.manifest.recipe
    side, context = math.ceil(recipe.window_px / FEATURE_STRIDE_PX), recipe.context_side
    grid = tiles(math.ceil(region.width / side), math.ceil(region.height / side), 1)
    box = Box(region.left, region.top, (grid[-1].left + 1) * side, (grid[-1].top + 1) * side).grown(context)
    pixels, tissue = read_region(level, box, masks), cut(masks.tissue, box)
    patches = [patch.scaled(side).moved(context, context) for patch in grid]
    patches = [patch for patch in patches if tissue[patch.slices].any()]
    detectors = 1 if recipe.shared_trunk else recipe.members
    values, probabilities = np.zeros(pixels.shape[:2], np.float32), np.zeros(len(patches))
    for done, explain in enumerate(_explainers(model)):
        for number, patch in enumerate(patches):
            seen = patch.grown(context).scaled(FEATURE_STRIDE_PX)
            seen = Box(seen.left, seen.top, *[recipe.window_px + 2 * recipe.context_px] * 2)
            pooling = (
                np.pad(tissue[patch.slices], context).astype(np.float32) if recipe.shared_trunk else None
            )
            probability, relevance = explain(pixels[seen.slices], pooling)
            weight = tissue[patch.slices].mean() / detectors
            values[seen.slices] += weight * relevance
            probabilities[number] += weight * probability
            progress((done + (number + 1) / len(patches)) / detectors)
    return _Relevance(box, pixels, values, probabilities.tolist())


def _explainers(model: Model) -> Iterator[Callable[[Rgb, Floats | None], tuple[float, Floats]]]:
    """Yield a function for each backbone that detects cancer.

    It takes a patch, and gives its probability and its pixels' relevance.
    """
    folder, recipe = model.ensembles.folder, model.manifest.recipe
    if isinstance(model.ensembles, FrozenEncoder):
        yield partial(occlusion_map, model.ensembles)
    elif recipe.shared_trunk:
        yield partial(
            relevance_map, load_model(folder / "trunk.keras"), load_model(folder / "detection.keras")
        )
    else:
        members = (Inception.load(folder / name) for name in recipe.member_files("detection"))
        yield from (partial(relevance_map, member.backbone, member.head) for member in members)


def _tsne(features: Floats, cancer: Floats, reference: Reference) -> Figure:
    """Plot the slide's patches among the training patches, by t-SNE of their features."""
    together = np.vstack([reference.patches.deep, features]).astype(np.float32)
    perplexity = min(30, (len(together) - 1) / 3)
    points = TSNE(perplexity=perplexity, metric="cosine", init="random", random_state=0).fit_transform(
        together
    )
    known, of_slide = np.split(points, [len(reference.labels)])
    figure = Figure((9, 6), layout="constrained")
    axes = figure.subplots()
    labels: Ints = reference.labels
    for label in np.unique(labels):
        x, y = known[labels == label].T
        name = "training: " + Label(label).name.lower().replace("_", " ")
        axes.scatter(x, y, s=9, c=_LABEL_COLOURS[label], alpha=0.45, linewidths=0, label=name)
    dots = axes.scatter(
        of_slide[:, 0],
        of_slide[:, 1],
        c=cancer,
        cmap="Greys",
        vmin=0,
        vmax=1,
        marker="D",
        s=20,
        edgecolors="#1f6fb2",
    )
    figure.colorbar(dots, label="This slide's patches (diamonds): probability of cancer", shrink=0.8)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, markerscale=2)
    axes.set_axis_off()
    return figure


def _relevance_figure(overview: Rgb, relevance: _Relevance, mm_per_px: float) -> Figure:
    """Plot the slide, the region and the region's relevance side by side."""
    figure = Figure((12, 5), layout="constrained")
    whole, tissue, heat = figure.subplots(1, 3, width_ratios=(1, 2, 2))
    box = relevance.box
    left, top, width, height = (px * mm_per_px for px in (box.left, box.top, box.width, box.height))
    whole.imshow(overview, extent=(0, overview.shape[1] * mm_per_px, overview.shape[0] * mm_per_px, 0))
    whole.add_patch(Rectangle((left, top), width, height, fill=False, edgecolor="#1f6fb2", linewidth=2))
    extent = left, left + width, top + height, top
    tissue.imshow(relevance.pixels, extent=extent)
    heat.imshow(
        relevance.values, "inferno", vmin=0, vmax=np.percentile(relevance.values, 99.8), extent=extent
    )
    for axes, title in zip((whole, tissue, heat), ("Slide", "Region", "Relevance for cancer"), strict=True):
        axes.set(title=title, xlabel="mm")
    return figure
