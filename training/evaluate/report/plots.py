"""These are the plots of the evaluation's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from training.data.predictions import Prediction, column
from training.evaluate.evaluation import OperatingPoint
from training.evaluate.panel import Panel
from training.evaluate.practice import LengthAgreement

_BLUE, _ORANGE, _GREY = "#1f6fb2", "#d55e00", "#8793a0"
_GRADE_NAMES = ("benign", "1", "2", "3", "4", "5")


def roc(groups: Mapping[str, Sequence[Prediction]], points: Sequence[OperatingPoint]) -> Figure:
    """Plot the ROC curves of two groups with the operating points, whole and above 90% sensitivity."""
    figure, (whole, top) = _figure(2)
    for axes in (whole, top):
        for (name, rows), colour in zip(groups.items(), (_BLUE, _GREY), strict=True):
            truth, scores = column(rows, "has_cancer"), column(rows, "cancer_probability")
            if truth.any() and not truth.all():
                axes.plot(*roc_curve(truth, scores)[:2], color=colour, label=name)
        for point in points:
            if point.sensitivity and point.specificity:
                place = 1 - point.specificity.value, point.sensitivity.value
                if point.threshold is None:
                    axes.scatter(*place, zorder=4, marker="D", color=_ORANGE, label="the model's threshold")
                else:
                    axes.scatter(*place, zorder=3, color=_BLUE)
        axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    whole.set_title("ROC")
    whole.legend(loc="lower right", frameon=False)
    top.set(title="Operating points", ylim=(0.9, 1.003))
    return figure


def lengths(groups: Mapping[str, Sequence[Prediction]]) -> Figure:
    """Plot the model's length of cancer against the pathologist's, with a pane for each group."""
    figure, panes = _figure(len(groups))
    for axes, (title, rows) in zip(panes, groups.items(), strict=True):
        axes.axline((0, 0), slope=1, color=_GREY, linewidth=1)
        axes.scatter(
            column(rows, "cancer_length_mm"), column(rows, "predicted_length_mm"), s=12, c=_BLUE, alpha=0.5
        )
        axes.set(title=title, xlabel="Pathologist, mm", ylabel="Model, mm")
    return figure


def bland_altman(cancers: Sequence[Prediction], agreement: LengthAgreement) -> Figure:
    """Plot the difference of the two lengths against their mean, with the bias and its limits."""
    figure, (axes,) = _figure(1)
    true_mm, found_mm = column(cancers, "cancer_length_mm"), column(cancers, "predicted_length_mm")
    axes.scatter((true_mm + found_mm) / 2, found_mm - true_mm, s=12, c=_BLUE, alpha=0.5)
    axes.axhline(agreement.bias_mm.value, color=_ORANGE, linewidth=1)
    for limit_mm in (agreement.lower_limit_mm, agreement.upper_limit_mm):
        axes.axhline(limit_mm, color=_GREY, linewidth=1, linestyle="--")
    axes.set(title="Bland-Altman", xlabel="Mean of both, mm", ylabel="Model less pathologist, mm")
    return figure


def confusion(counts: Sequence[Sequence[int]]) -> Figure:
    """Plot the confusion matrix of the grade groups, for all rows and for the cancers alone."""
    figure, panes = _figure(2)
    for axes, title, first in zip(panes, ("All", "Cancers only"), (0, 1), strict=True):
        shown = np.array(counts)[first:]
        shares = shown / np.maximum(shown.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (truth, given), count in np.ndenumerate(shown):
            colour = "white" if shares[truth, given] > 0.55 else "black"
            axes.text(given, truth, str(count), ha="center", va="center", color=colour)
        axes.set_xticks(range(6), _GRADE_NAMES)
        axes.set_yticks(range(6 - first), _GRADE_NAMES[first:])
        axes.set(title=title, xlabel="Model's ISUP grade", ylabel="Pathologist's")
    return figure


def ranks(panels: Mapping[str, Panel]) -> Figure:
    """Plot each rater's and the model's mean kappa in order, with a pane for each panel."""
    figure, panes = _figure(len(panels), max(3.2, 0.22 * max(len(panel.raters) for panel in panels.values())))
    for axes, (title, panel) in zip(panes, panels.items(), strict=True):
        ranked = sorted({**panel.raters, "Model": panel.model}.items(), key=lambda pair: pair[1].value)
        for place, (name, kappa) in enumerate(ranked):
            colour = _ORANGE if name == "Model" else _BLUE
            axes.plot([kappa.low, kappa.high], [place, place], color=colour, linewidth=1)
            axes.plot(kappa.value, place, "o", color=colour)
        axes.set_yticks(range(len(ranked)), [name for name, _ in ranked])
        axes.set(title=title, xlabel="Mean pairwise kappa")
    return figure


def _figure(panes: int, height_in: float = 4) -> tuple[Figure, list[Axes]]:
    """Return an empty figure with so many panes side by side."""
    figure = Figure((4.6 * panes, height_in), layout="constrained")
    all_axes = list(figure.subplots(1, panes, squeeze=False)[0])
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes
