"""Recording the release's tools, commands, settings and Python names."""

import re
import tomllib
from pathlib import Path

import loom
import loom_supervisors
import loom_tools
from release import command_help, python_names, tool_schemas
from release.recording.saving import save
from release.replay import settings_in_force

try:
    from loom.project.settings.model import Settings, Upstream
except ModuleNotFoundError:  # The release at 7c44b90.
    from loom.settings.model import Settings, Upstream

DOCUMENTED = [
    "loom.__version__",
    "loom.telemetry.attach",
    "loom.telemetry.detach",
    "loom.transports.http.guards.Guard",
    "loom_tools.changeset.staging.changeset",
    "loom_tools.search.choice.choose",
    "loom_tools.search.trigrams.query",
    "loom_tools.undo.report.Change",
    "loom_tools.undo.report.FileDiff",
    "loom_tools.undo.report.diff_change",
    "loom_tools.undo.report.list_changes",
]
INTERNAL = {
    "Http": ["actor", "open"],
    "Running": ["supervisor"],
    "Server": ["internal", "published"],
    "Stdio": ["actor", "open"],
    "Workspace": ["links"],
}
"""The members that take or give an object of a private class, and that no doc names."""


def tools(root):
    save("tools", {form: tool_schemas.describe_form(root, form) for form in tool_schemas.FORMS})


def commands(root):
    project = tomllib.loads((Path(loom.__file__).parents[1] / "pyproject.toml").read_text())
    clients = re.search(r"(?m)^  CLIENT +(.*?);", command_help.help_of("loom install"))[1]
    described = {
        "scripts": list(project["project"]["scripts"]),
        "clients": clients.split(", "),
        "commands": command_help.describe(),
    }
    save("commands", described)


def names(root):
    packages = loom, loom_supervisors, loom_tools
    exports = {package.__name__: package.__all__ for package in packages}
    shapes = {}
    for dotted in [f"{name}.{each}" for name in exports for each in exports[name]] + DOCUMENTED:
        shapes[dotted] = python_names.describe(dotted)
        for member in INTERNAL.get(dotted.rpartition(".")[2], ()):
            shapes[dotted]["members"].pop(member, None)
    del shapes["loom_tools.Host"]["parameters"]  # A protocol cannot be instantiated.
    save("python", {"exports": exports, "names": shapes})


def settings(root):
    models = {name: field.annotation for name, field in Settings.model_fields.items()}
    keys = {}
    for section, model in (models | {"mcp.servers[]": Upstream}).items():
        schema = model.model_json_schema()["properties"]
        for key, field in schema.items():
            keys[f"{section}.{key}"] = {"default": field.get("default"), "takes": _values(field)}
    in_force = settings_in_force(root)
    assert all(keys[key]["default"] == value for key, value in in_force.items())
    save("settings", {"keys": keys, "seen by tools": list(in_force)})


def _values(field):
    """Values that cover a key's type: every choice, and a number's lowest."""
    if "anyOf" in field:
        return [value for each in field["anyOf"] for value in _values(each)]
    if "enum" in field:
        return field["enum"]
    return {
        "null": [],
        "boolean": [True, False],
        "integer": [field.get("minimum"), 10**7],
        "number": [0.5, 10**7],
        "string": ["http://127.0.0.1/v1" if "http" in field.get("pattern", "") else "a-b_c.1"],
        "array": [[], [{"name": "a"}] if "$ref" in field.get("items", {}) else ["a", "b"]],
        "object": [{}, {"NAME": "value"}],
    }[field["type"]]


PARTS = tools, commands, names, settings
