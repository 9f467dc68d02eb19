"""The commands that repeat the study: preview, train, evaluate, calibrate and explain."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from plugin.cli.options import ConfigOption, ModelOption, open_bundle

if TYPE_CHECKING:
    from training.adapt.adapt import Outcome

app = typer.Typer()

_Data = Annotated[
    list[Path], Argument(exists=True, help="Tables of slides or fields, or folders that hold them.")
]
_Table = Annotated[Path, Argument(exists=True, help="A table of diagnoses, or of predictions.")]
_Slides = Annotated[
    Path | None,
    Option(
        exists=True,
        file_okay=False,
        metavar="DIR",
        help="Where the slides are.",
        show_default="beside the table",
    ),
]
_Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="NAME=HEADING", help='Names a column, as in slide="Glass no". May be repeated.'
    ),
]
_Results = Annotated[
    Path | None,
    Option(
        exists=True, file_okay=False, metavar="DIR", help="What analyze wrote. No slide is assessed again."
    ),
]
_Folder = Annotated[Path, Option(file_okay=False, metavar="DIR", help="For the output.")]
_NewBundle = Annotated[Path, Option(metavar="BUNDLE", help="The new model's folder.")]
_AS_IN_RECIPE = "the recipe's"


class _RecipeName(StrEnum):
    FAST = "fast"
    ENCODER = "encoder"
    PAPER = "paper"


class _Unit(StrEnum):
    SLIDE = "slide"
    SPECIMEN = "specimen"
    CASE = "case"


_TruthFor = Annotated[
    _Unit | None,
    Option(
        help="What is compared. Of several rows, the highest counts.", show_default="by the table's columns"
    ),
]


@app.command()
def preview(
    data: _Data,
    out: _Folder,
    slides: _Slides = None,
    columns: _Columns = None,
    recipe: _RecipeName = _RecipeName.FAST,
    seed: Annotated[int, Option(min=0, help="As for train, whose folds it decides.")] = 0,
) -> None:
    """Draw the tissue, pen marks and labels that training would use, and refuse what train would."""
    from dicom_io.tables.headings import chosen_columns
    from models.networks.recipe import RECIPES
    from plugin.cli.terminal import console, progress_bars
    from training.data.cohort import read_cohort
    from training.data.preview import require_trainable, write_preview
    from training.fit.model_card import count_samples

    samples = read_cohort(data, slides, chosen_columns(columns))
    with progress_bars() as progress:
        entries = write_preview(samples, RECIPES[recipe], out, partial(progress, "Drawing"))
    for kind, labels in count_samples(samples).items():
        console.print(f"{kind}: {', '.join(f'{label} ({count})' for label, count in labels.items())}")
    doubts = (f"{entry.sample.name}: {entry.doubt}" for entry in entries if entry.doubt)
    for line in (*doubts, f"Look at {out / 'preview.html'} and {out / 'preview.csv'}"):
        console.print(line, soft_wrap=True)
    for warning in require_trainable(entries, RECIPES[recipe], seed):
        console.print(warning, soft_wrap=True)


@app.command()
def train(
    context: typer.Context,
    data: _Data,
    out: _NewBundle,
    start: Annotated[
        str | None,
        Option("--from", metavar="BUNDLE", help="Adapt this model, or 'starter', instead of starting anew."),
    ] = None,
    slides: _Slides = None,
    columns: _Columns = None,
    recipe: _RecipeName = _RecipeName.FAST,
    trunk: Annotated[
        str | None,
        Option(
            metavar="PRESET", help="For fast: a convolutional keras-hub preset.", show_default="ResNet-18"
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="For paper: Inception V3's first weights from timm or Keras, 'imagenet' or 'random'.",
            show_default="timm/inception_v3.tv_in1k",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For encoder: a timm or Hugging Face model, or a folder.",
            show_default=_AS_IN_RECIPE,
        ),
    ] = None,
    members: Annotated[int | None, Option(min=1, max=99, help="In each ensemble.", show_default="30")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Batches for each backbone.", show_default=_AS_IN_RECIPE)
    ] = None,
    batch_size: Annotated[int | None, Option(min=2, show_default=_AS_IN_RECIPE)] = None,
    workers: Annotated[
        int | None,
        Option(
            min=1, help="Local Dask workers that train side by side.", show_default="one for each GPU, or 1"
        ),
    ] = None,
    config: ConfigOption = None,
    work: Annotated[
        Path | None,
        Option(metavar="DIR", help="For checkpoints. A run resumes from them.", show_default="BUNDLE.work"),
    ] = None,
    name: Annotated[str, Option(help="What results call the model.")] = "site",
    seed: Annotated[int, Option(min=0)] = 0,
    notes: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Markdown for the model card: credit, licence, limits."),
    ] = None,
) -> None:
    """Train a model on labelled tissue. Rows whose split is "test" are left out."""
    from dicom_io.tables.headings import chosen_columns
    from plugin.cli.terminal import console, progress_bars
    from plugin.cluster.device import training_device
    from plugin.config.settings_file import load_settings
    from plugin.pipeline.study.training_workers import cohort_to_train_on, training_workers
    from training.fit.options import check_new_bundle, chosen_recipe, old_model

    folder, old = (work or Path(f"{out.resolve()}.work")).absolute(), None
    if start is not None:
        is_default = getattr(context.get_parameter_source("recipe"), "name", "") == "DEFAULT"
        shape = {"members": members, "trunk": trunk, "weights": weights, "encoder": encoder}
        old = old_model(start, recipe=None if is_default else recipe, **shape)
    else:
        chosen = chosen_recipe(
            recipe, trunk, weights, encoder, members=members, steps=steps, batch_size=batch_size
        )
    check_new_bundle(out, name)
    settings = load_settings(config)
    samples, tests = cohort_to_train_on(data, slides, chosen_columns(columns), settings)
    training_device()
    from training.adapt.adapt import adapt_bundle
    from training.adapt.plan import adapting_recipe
    from training.evaluate.cohort_predictions import assess_sample
    from training.fit.model_card import MODEL_CARD_FILE
    from training.fit.run import Run
    from training.fit.train import train_bundle

    text, say = (
        notes.read_text("utf-8-sig", "replace") if notes else "",
        partial(console.print, soft_wrap=True),
    )
    with training_workers(settings, workers, folder) as executor, progress_bars() as progress:
        if old:
            run = Run(samples, adapting_recipe(old, steps, batch_size), seed, folder, progress, executor, old)
            labelling = settings.containers.labelling()
            assess = partial(assess_sample, labelling=labelling, serial_sections=settings.serial_sections)
            _show_adaptation(adapt_bundle(run, tests, out, name, text, say, assess))
        else:
            train_bundle(Run(samples, chosen, seed, folder, progress, executor), out, name, text, say)
    say(f"The model is in {out}. Read its figures in {out / MODEL_CARD_FILE}")


def _show_adaptation(outcome: "Outcome") -> None:
    """Print the comparison of the old and the new model, and name the cancers that are newly missed."""
    from plugin.cli.terminal import console, show_table
    from training.adapt.wording import COMPARISON_HEADER, comparison_rows

    if rows := comparison_rows(outcome.comparison):
        show_table(COMPARISON_HEADER, rows)
    missed = [
        f"Only the new model calls this cancer benign: {slide}" for slide in outcome.comparison.newly_missed
    ]
    for line in (*missed, *outcome.lines):
        console.print(line, soft_wrap=True)


@app.command()
def evaluate(
    table: _Table,
    out: _Folder,
    results: _Results = None,
    model: ModelOption = None,
    slides: _Slides = None,
    columns: _Columns = None,
    truth_for: _TruthFor = None,
    config: ConfigOption = None,
) -> None:
    """Compare a model with a lab's diagnoses, and list the slides to look at again."""
    from plugin.cli.terminal import console, progress_bars
    from plugin.pipeline.study.predictions import Study
    from training.evaluate.report.pages import write_evaluation

    with progress_bars() as progress:
        found = Study(table, results, slides, columns, truth_for, model, config).to_evaluate(out, progress)
    for line in write_evaluation(found.predictions, out, found.joined, found.cautions):
        console.print(line, soft_wrap=True)


@app.command()
def calibrate(
    table: _Table,
    out: _NewBundle,
    results: _Results = None,
    model: ModelOption = None,
    slides: _Slides = None,
    columns: _Columns = None,
    truth_for: _TruthFor = None,
    config: ConfigOption = None,
    sensitivity: Annotated[float, Option(min=0.5, max=0.9999, help="For cores with cancer.")] = 0.99,
    threshold: Annotated[
        float | None,
        Option(
            min=0.0001,
            max=0.9999,
            help="A lower limit of your own choice: under it a core is benign.",
            show_default="fitted",
        ),
    ] = None,
    name: Annotated[str, Option(help="What results call the calibration.")] = "site",
) -> None:
    """Fit a model's grades and its two limits to a site's cores. Nothing is retrained."""
    from plugin.cli.terminal import console, progress_bars, show_table
    from plugin.pipeline.study.predictions import Study
    from training.data.seen import Seen, require_patient_key
    from training.evaluate.calibration import wording
    from training.evaluate.calibration.calibrated_bundle import write_calibrated
    from training.evaluate.report.pages import cohort_lines
    from training.fit.options import check_new_bundle

    check_new_bundle(out, name)
    require_patient_key()
    study = Study(table, results, slides, columns, truth_for, model, config)
    with progress_bars() as progress:
        found = study.to_calibrate(progress)
    cautions = Seen.load(study.bundle().folder).cautions
    console.print(*cohort_lines(found.predictions, found.joined), *cautions, sep="\n", soft_wrap=True)
    report = write_calibrated(found.predictions, study.bundle(), out, name, sensitivity, threshold)
    show_table(wording.OPERATING_POINT_HEADER, wording.operating_point_rows(report))
    console.print(*wording.limit_setters(report), "", sep="\n", soft_wrap=True)
    show_table(wording.COMPARISON_HEADER, wording.comparison(report))
    for line in (*report.cautions, *wording.verdicts(report), wording.advice(report, out)):
        console.print(line, soft_wrap=True)


@app.command()
def explain(
    slide: Annotated[
        list[Path], Argument(exists=True, help="One slide: DICOM files or their folder, or a scanner's file.")
    ],
    out: _Folder,
    region: Annotated[
        tuple[float, float, float, float] | None,
        Option(
            metavar="X Y WIDTH HEIGHT",
            help="In mm from the top left.",
            show_default="the most suspicious spot",
        ),
    ] = None,
    model: ModelOption = None,
) -> None:
    """Show what a model responds to. Draws a slide's t-SNE, and a deep Taylor relevance map for a region."""
    from models.networks.cuda import quiet_tensorflow_start
    from models.networks.runtime import Precision, start_runtime
    from plugin.cli.terminal import console, progress_bars

    bundle = open_bundle(model)
    with quiet_tensorflow_start():
        from models.analysis import Model
        from training.explain.explanation import EXPLANATION_PAGE, write_explanation

    loaded = Model.load(bundle, start_runtime(Precision.AUTO))
    with progress_bars() as progress:
        write_explanation(slide, loaded, region, out, partial(progress, "Explaining"))
    console.print(f"Look at {out / EXPLANATION_PAGE}", soft_wrap=True)
