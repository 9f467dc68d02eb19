"""Describes each part of the interface as lines of text, so that a removal or a change is a missing line.

interface.json holds these lines for releases 87964da and f9f08d5. Add each later release's lines to it.
"""

import csv
import json
import re
from enum import Enum

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from typer.main import get_command

from tests.support import gleason_node, shared

_FREE_FORM = "training", "calibration.figures"  # of a manifest; they are for people to read


def commands(app):
    return set(_command_lines(get_command(app), "gleason-node"))


def _command_lines(command, name):
    yield name
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        spellings = (
            [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts
        )
        for spelling in (*spellings, *parameter.secondary_opts):
            start = f"{name} {spelling}"
            yield f"{start} takes {0 if getattr(parameter, 'is_flag', False) else parameter.nargs}"
            yield f"{start} is required" if parameter.required else f"{start} = {parameter.default}"
            if parameter.multiple:
                yield f"{start} repeats"
            if isinstance(parameter.default, Enum):
                yield from (f"{start} may be {choice.value}" for choice in type(parameter.default))
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _command_lines(subcommand, f"{name} {word}")


def settings(model, prefix=""):
    lines = set()
    for name, field in model.model_fields.items():
        if hasattr(field.default, "model_dump"):
            lines |= settings(type(field.default), f"{name}.")
        elif isinstance(field.default, frozenset):
            lines |= {f"{prefix}{name} has {member}" for member in field.default}
        else:
            lines.add(f"{prefix}{name} " + ("is required" if field.is_required() else f"= {field.default}"))
    return lines


def routes(node, rules):
    """Those of the methods that the node allows at each address."""
    lines = set()
    for rule in rules:
        answer = node.admin.session.options(node.url + re.sub(r"<.+?>", "1", rule).lstrip("/"), timeout=60)
        lines |= {f"{method} {rule}" for method in answer.headers.get("Allow", "").split(", ") if answer.ok}
    return lines


def metrics(node):
    families = text_string_to_metric_families(node.get("/metrics")[1])
    return {
        f"{family.type} {sample.name} {sample.labels or ''}".strip()
        for family in families
        for sample in family.samples
    }


def columns(node):
    tables = {"/worklist.csv": {}, "/site/grades.csv": {"model": "759b82b0f4af"}}
    return {
        f"{path} {column}"
        for path, query in tables.items()
        for column in next(csv.reader(node.admin.get(path, **query).content.decode("utf-8-sig").splitlines()))
    }


def table_columns(folder):
    """Return the columns of the CSV files that `analyze` wrote."""
    headers = ((path.name, path.read_text("utf-8-sig").splitlines()[0]) for path in folder.glob("*.csv"))
    return {f"{name} {column}" for name, header in headers for column in header.split(",")}


def keys(paths):
    """Each with the kind of value that it holds in these files."""
    return {line for path in paths for line in _key_lines(json.loads(path.read_text("utf-8")), "")}


def _key_lines(value, where):
    if where:
        yield where
    if isinstance(value, dict) and where not in _FREE_FORM:
        for key, inner in value.items():
            yield from _key_lines(inner, f"{where}.{key}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from (line for line in _key_lines(inner, f"{where}[]") if not line.endswith("[]"))
    elif value is not None and where not in _FREE_FORM:
        yield f"{where} is {({str: 'text', bool: 'true or false'}).get(type(value), 'a number')}"


def study_files(folder):
    """The metrics.json of `evaluate` and the manifest of `calibrate`, from a table with every column."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(120):
        isup = max(number % 10 - 4, 0)
        found, *rated = np.clip(isup + rng.integers(-1, 2, 4) * (isup > 0), 0, 5)
        grades = rng.dirichlet(1 + 5 * (np.arange(1, 6) == isup))
        rows.append(
            {"slide": number, "patient": number // 2, "isup": isup, "predicted_isup": found}
            | {"cancer_probability": rng.uniform(0.3, 1) if isup else rng.uniform(0, 0.4)}
            | {"cancer_length_mm": isup * 2, "predicted_length_mm": found * rng.uniform(1, 3)}
            | {"unfamiliarity": rng.uniform(0.4, 0.9)}
            | {f"isup_{grade}_probability": share for grade, share in enumerate(grades, 1)}
            | {f"rater_{rater}": grade for rater, grade in enumerate(rated)}
        )
    with (table := folder / "predictions.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    for arguments in (
        ("evaluate", table, "--out", folder / "evaluation"),
        ("calibrate", table, "--out", folder / "bundle", "--model", shared("released/v1/bundle")),
    ):
        run = gleason_node(*arguments)
        assert run.returncode == 0, run.stderr
    return folder / "evaluation/metrics.json", folder / "bundle/manifest.json"
