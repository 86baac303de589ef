"""Finding every editor config that holds Loom, and taking Loom out of it in memory."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from loom.cli.install import hooks
from loom.cli.install.client_file import ClientFile, record_of, records_folder
from loom.cli.install.clients import CLIENTS, Client
from loom.cli.install.config import ClientConfig, LoomEntry
from loom.errors import SettingsError
from loom_tools.text.wording import counted


class Removal(NamedTuple):
    file: ClientFile
    """The config, edited but not yet saved."""
    what: str


@dataclass
class Survey:
    removals: list[Removal] = field(default_factory=list)
    staying: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def survey(root: Path | None) -> Survey:
    """Look in the user's configs, in this project's, and in all that `loom install` recorded."""
    found = Survey()
    places = [*_usual_places(root), *_recorded_places()]
    # Two names may lead to one file, which must be edited only once. A link is not removed with
    # its last entry, so the name that `loom install` used goes first.
    places.sort(key=lambda place: not os.path.exists(record_of(place[1])))
    seen = set()
    for client, path in places:
        if os.path.exists(path) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                _take_out(client, path, found)
            except SettingsError as error:
                found.faults.append(str(error))
    found.removals.sort(key=_depth_of_what_was_made, reverse=True)
    if unplaced := set(records_folder().glob("*.json")) - {record_of(path) for _, path in places}:
        found.staying.append(
            f"any entries in {counted(len(unplaced), 'config')} whose place an earlier Loom did "
            "not record: run `loom uninstall` in each project where you installed it"
        )
    return found


def _usual_places(root: Path | None) -> Iterator[tuple[Client, Path]]:
    for client in CLIENTS.values():
        for scope in client.scopes(root):
            yield client, client.file(scope, root)
            if client.hooks:
                yield client, client.hook_file(scope, root)


def _recorded_places() -> Iterator[tuple[Client, Path]]:
    for record in sorted(records_folder().glob("*.json")):
        try:
            fields = json.loads(record.read_bytes())
            yield CLIENTS[fields["client"]], Path(fields["path"])
        except (OSError, ValueError, LookupError, TypeError):
            continue  # `survey` counts it among those with no place.


def _take_out(client: Client, path: Path, found: Survey) -> None:
    file, parts = ClientFile(path), []
    if "loom" not in file.text:  # It need not even parse.
        return
    is_plugin = path.suffix == ".js"
    if not is_plugin:
        config = ClientConfig(client, path)
        file = config.file
        for name in config.loom_entries():
            config.remove(name)
            parts.append(f"the entry {name}")
    may_hold_hooks = client.hooks and is_plugin == (client.name == "opencode")
    if may_hold_hooks and hooks.are_mentioned(client, file.text):
        registry = hooks.registry_in(client, file)
        if registry.launchers():
            registry.remove()
            parts.append("the hooks")
    if parts:
        found.removals.append(Removal(file, " and ".join(parts)))
    if hooks.are_mentioned(client, file.text) or (not is_plugin and _runs(client, file.data())):
        found.staying.append(f"a command of your own that runs Loom, in {path}")


def _runs(client: Client, data: Any) -> bool:
    """Whether an entry lies somewhere that `loom install` does not write."""
    return isinstance(data, dict) and (
        bool(LoomEntry.of(client, data)) or any(_runs(client, each) for each in data.values())
    )


def _depth_of_what_was_made(removal: Removal) -> int:
    """The deepest goes first, so that a folder is empty when the file that it was made for goes."""
    return len([removal.file.path, *removal.file.made_folders()][-1].parts)
