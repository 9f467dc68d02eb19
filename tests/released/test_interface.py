"""What programs and people rely on since releases 87964da and f9f08d5. It may gain, and never lose."""

import json
from pathlib import Path

import pytest

from plugin.cli.app import app
from plugin.config.settings import Destination, Settings
from tests.released import interface

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text("utf-8"))


def lost(part, lines):
    assert RELEASED[part]
    return sorted(set(RELEASED[part]) - lines)


def test_commands_keep_their_flags_and_defaults():
    now = interface.commands(app)
    # What was required may become optional, and what took one argument may take many.
    now |= {f"{line.partition(' = ')[0]} is required" for line in now if " = " in line}
    now |= {line.replace(" = None", " = False") for line in now}  # a switch that is left to the settings
    now |= {line.replace("takes -1", "takes 1") for line in now}
    assert lost("commands", now) == []


def test_no_released_command_requires_anything_new():
    required = {line for line in interface.commands(app) if line.endswith(" is required")}
    of_released = {
        line for line in required if line.split(" --")[0].split(" argument ")[0] in RELEASED["commands"]
    }
    assert of_released
    assert of_released - set(RELEASED["commands"]) == set()


def test_settings_keep_their_names_and_defaults():
    now = interface.settings(Settings) | interface.settings(Destination, "destinations.NAME.")
    assert lost("settings", now) == []


def test_routes_keep_their_methods(node):
    rules = {line.split()[1] for line in RELEASED["routes"]}
    assert lost("routes", interface.routes(node, rules)) == []
    assert interface.routes(node, ["/no/such/page"]) == set()


def test_metrics_keep_their_names_and_labels(node):
    assert lost("metrics", interface.metrics(node)) == []


def test_exports_keep_their_columns(node):
    assert lost("columns", interface.columns(node)) == []


def test_the_tables_of_analyze_keep_their_columns(analysed):
    assert lost("tables", interface.table_columns(analysed)) == []


@pytest.mark.parametrize(
    ("part", "files"), [("result.json", "*/result.json"), ("case", "*.case-summary.json")]
)
def test_results_keep_their_keys(analysed, part, files):
    assert lost(part, interface.keys(analysed.glob(files))) == []


def test_metrics_json_and_the_manifest_keep_their_keys(tmp_path):
    for path in interface.study_files(tmp_path):
        assert lost(path.name, interface.keys([path])) == []
