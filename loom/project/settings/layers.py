"""One source of settings, read and checked alone so that an error can name it."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from loom.errors import SettingsError, suggest
from loom.project.settings.deny import deny_regex
from loom.project.settings.model import Settings

Layer = dict[str, Any]
"""Values by dotted key, such as `mcp.surface`. The list `languages` has no dot."""

_SIZE_LIMIT = 1 << 20
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)
_VARIABLES = {
    "LOOM_MCP_SURFACE": "mcp.surface",
    "LOOM_READ_ONLY": "mcp.read_only",
    "LOOM_MODEL": "model.editor",
    "LOOM_DIAGNOSTICS": "code.diagnostics",
}
_SWITCHES = ("mcp.read_only", "code.diagnostics")


def from_file(path: Path, warnings: list[str]) -> Layer:
    """A missing file is an empty layer."""
    if not os.path.exists(path):
        return {}
    try:
        if not path.is_file() or path.stat().st_size > _SIZE_LIMIT:
            raise SettingsError(f"{path} must be a plain file of at most 1 MiB.")
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.") from error
    layer: Layer = {}
    for section, values in document.items():
        if section == "languages":
            if not isinstance(values, list):
                raise SettingsError(f"{path}: languages is a list. Write [[languages]] above each.")
            layer[section] = values
        elif not isinstance(values, dict):
            raise SettingsError(f"{path}: {_misplaced(section)}")
        elif section in Settings.model_fields:
            layer |= {f"{section}.{key}": value for key, value in values.items()}
        else:
            advice = suggest(section, Settings.model_fields)
            warnings.append(f"{path}: the section [{section}] is unknown, and ignored. {advice}")
    deny = combine(layer, origin=str(path)).workspace.deny
    try:
        deny_regex(tuple(deny))
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    return layer


def is_on(text: str) -> bool:
    """Whether a variable's value switches something on."""
    return _SWITCH.get(text.strip().lower()) is True


def from_environment() -> Layer:
    layer: Layer = {}
    for variable, key in _VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            layer[key] = _SWITCH.get(text.lower(), text) if key in _SWITCHES else text
            combine({key: layer[key]}, origin=f"{variable}={text}")
    return layer


def combine(layer: Mapping[str, Any], origin: str = "The settings") -> Settings:
    """The settings that a layer gives on top of the defaults."""
    sections: dict[str, Any] = {}
    for dotted, value in layer.items():
        section, _, key = dotted.partition(".")
        sections[section] = {**sections.get(section, {}), key: value} if key else value
    try:
        return Settings.model_validate(sections)
    except ValidationError as error:
        raise SettingsError(f"{origin}: {_explain(error)}") from None


def _explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        *parents, name = fault["loc"]
        return f"{key} is not a setting. {suggest(str(name), _keys(parents))}"
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}."


def _keys(parents: list[int | str]) -> list[str]:
    model: type[BaseModel] = Settings
    for name in parents:
        if isinstance(name, str):
            annotation: Any = model.model_fields[name].annotation
            model = (get_args(annotation) or [annotation])[0]
    return list(model.model_fields)


def _misplaced(key: str) -> str:
    if key in Settings.model_fields:
        return f"{key} must be a section. Write [{key}] on a line of its own."
    homes = [section for section in Settings.model_fields if key in _keys([section])]
    return f"{key} stands outside any section. Put it under [{(homes or ['a section'])[0]}]."
