"""Comparing this terminal's variables with those that a client would give Loom.

The client is taken to start from this terminal. It is a failure if `LOOM_READ_ONLY`, the user's
settings file, the state folder or a key in use would be lost.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loom.cli.doctor.findings import Finding, failure, warning
from loom.cli.install import variables
from loom.cli.install.clients import Client
from loom.cli.install.config import LoomEntry
from loom.errors import SettingsError
from loom.project.settings.layers import is_on
from loom.project.settings.load import load
from loom.project.settings.places import user_file

_USUAL_FOLDERS = {"XDG_CONFIG_HOME": "~/.config", "XDG_STATE_HOME": "~/.local/state"}


def check(client: Client, entry: LoomEntry, root: Path | None, again: str) -> Iterator[Finding]:
    """A variable that is lost fails if a guard, the model or an upstream depends on it."""
    given = variables.given_to_server(client, entry)
    if is_on(os.environ.get("LOOM_READ_ONLY", "")) and not _is_read_only(entry, given):
        overridden = "LOOM_READ_ONLY" in entry.env
        repair = "Take it out of the entry." if overridden else f"Run `{again}`."
        yield failure(f"LOOM_READ_ONLY would not reach Loom, which could then write. {repair}")
    yield from _check_folders(entry, given, again)
    lost = [
        name
        for name in variables.wanted(root)
        if os.environ.get(name) and not given.get(name)
        if name not in ("LOOM_READ_ONLY", *_USUAL_FOLDERS)
    ]
    needed = [name for name in _needed(root) if name in lost]
    if client.passes == "few":  # No command can pass these on, so only what matters is told.
        lost, repair = needed, f"Set that under {client.env} in the entry."
    else:
        repair = f"Run `{again}`."
    if lost:
        said = f"{client.name} would not give Loom {', '.join(lost)}. {repair}"
        yield failure(said) if needed else warning(said)


def _is_read_only(entry: LoomEntry, given: dict[str, str]) -> bool:
    return "--read-only" in entry.flags or is_on(given.get("LOOM_READ_ONLY", ""))


def _check_folders(entry: LoomEntry, given: dict[str, str], again: str) -> Iterator[Finding]:
    harms = {"XDG_STATE_HOME": "share no history, claims or approvals with this terminal"}
    if os.path.exists(user_file()):
        harms["XDG_CONFIG_HOME"] = f"not obey {user_file()}"
    for name, harm in harms.items():
        usual = os.path.expanduser(_USUAL_FOLDERS[name])
        here, there = (os.path.realpath(each.get(name) or usual) for each in (os.environ, given))
        if here != there and name in entry.env:
            yield warning(f"It sets {name}, so Loom would {harm}. Make the two agree.")
        elif here != there:
            yield failure(f"{name} would not reach Loom, which would {harm}. Run `{again}`.")


def _needed(root: Path | None) -> list[str]:
    with suppress(SettingsError):
        settings = load(root).settings
        provider = (settings.model.editor or "").partition(":")[0].upper()
        names = ["LOOM_MODEL", f"{provider}_API_KEY", f"{provider}_BASE_URL"]
        return list(dict.fromkeys([*names, *variables.named_by_upstreams(settings)]))
    return []
