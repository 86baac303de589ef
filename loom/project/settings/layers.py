"""One source of settings, read and checked alone so that an error can name it."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from loom.errors import SettingsError, suggest
from loom.project.settings.deny import deny_regex
from loom.project.settings.model import Settings
from loom.project.settings.section import InvalidSetting, Section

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
        elif section in Settings.fields:
            layer |= {f"{section}.{key}": value for key, value in values.items()}
        else:
            advice = suggest(section, Settings.fields)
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
    except InvalidSetting as fault:
        raise SettingsError(f"{origin}: {_explain(fault)}") from None


def _explain(fault: InvalidSetting) -> str:
    if fault.known:
        return f"{fault.key} is not a setting. {suggest(str(fault.where[-1]), fault.known)}"
    return f"{fault.key}: {fault}."


def _keys(section: str) -> dict[str, Any]:
    hint = Settings.fields[section]
    kind: type[Section] = (get_args(hint) or [hint])[0]
    return kind.fields


def _misplaced(key: str) -> str:
    if key in Settings.fields:
        return f"{key} must be a section. Write [{key}] on a line of its own."
    homes = [section for section in Settings.fields if key in _keys(section)]
    return f"{key} stands outside any section. Put it under [{(homes or ['a section'])[0]}]."
