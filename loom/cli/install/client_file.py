"""A client's file, with a record of what was there before Loom, so that removal can restore it."""

import hashlib
import json
import os
import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from loom.cli.config_file import ConfigFile
from loom.errors import SettingsError
from loom.project.settings.places import state_folder
from loom_tools.system.atomic_write import save_users_file

_ABSENT = object()
_EMPTY: tuple[Any, ...] = ({}, [], None)


def empty_text(path: Path) -> str:
    return "" if path.suffix in (".toml", ".js") else "{\n}\n"


def records_folder() -> Path:
    return state_folder() / "installs/v1"


def record_of(path: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()
    return records_folder() / f"{digest[:32]}.json"


class ClientFile(ConfigFile):
    """A config that loses, on removal, the sections, file and folders that installing made.

    An empty section looks the same whoever made it, so a record in the state folder says which
    were the user's. With no record, whatever a removal leaves empty goes, and folders stay. The
    record also names the file and its client, so that `loom uninstall` finds it from anywhere.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, empty_text(path))
        self._record_path = record_of(path)
        self._record: dict[str, Any] = {}
        self._removing = False
        if not os.path.lexists(path):
            missing = takewhile(lambda folder: not os.path.lexists(folder), path.parents)
            self._record = {"made_folders": len(list(missing))}
            return
        with suppress(OSError, ValueError, TypeError):
            self._record = dict(json.loads(self._record_path.read_bytes()))
        if _is_blank(self.text):
            self._record = {"blank": self._old.hex()}

    def replace_text(self, text: str) -> None:
        """Replace the whole text. An empty one removes the file."""
        self.text, self._removing = text, not text

    def value(self, *keys: str, default: Any = None) -> Any:
        found = self.data()
        for key in keys:
            if not isinstance(found, dict) or key not in found:
                return default
            found = found[key]
        return found

    def note_before_adding(self, *keys: str) -> None:
        """Record whether this place is the user's, if it is absent or empty."""
        found = self.value(*keys, default=_ABSENT)
        if found is _ABSENT:
            self._record[selector(*keys)] = "made"
        elif found in _EMPTY:
            self._record[selector(*keys)] = self._empty_spellings(keys[-1])

    def note_client(self, name: str) -> None:
        self._record |= {"client": name, "path": os.path.abspath(self.path)}

    def made_folders(self) -> tuple[Path, ...]:
        """The folders that were made for this file, the innermost first."""
        return tuple(self.path.parents[: self._record.get("made_folders", 0)])

    def was_made(self, *keys: str) -> bool:
        return self._record.get(selector(*keys)) == "made"

    def delete(self, *keys: str | int) -> None:
        self._removing = True
        self.edit("delete", selector(*keys))

    def prune(self, *keys: str) -> None:
        """Delete this place if it is empty, or if it was there before, spell it as it was."""
        if self.value(*keys) not in ({}, []):
            return
        before = self._record.get(selector(*keys))
        if not isinstance(before, list):
            self.delete(*keys)
        elif len(now := self._empty_spellings(keys[-1])) == len(before) == 1:
            self.text = self.text.replace(now[0], before[0])

    def _empty_spellings(self, key: str) -> list[str]:
        """How the text spells this key and an empty value. Edits keep no space in the brackets."""
        return re.findall(rf'"{re.escape(key)}"\s*:\s*(?:\{{\s*\}}|\[\s*\]|null)', self.text)

    def save(self, mode: int = 0o600) -> None:
        if self._is_emptied() and "blank" not in self._record and not self.path.is_symlink():
            self._unlink()
            return
        super().save(mode)
        with suppress(OSError):  # Without the record, a removal only tidies a little more.
            self._record_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            save_users_file(self._record_path, json.dumps(self._record).encode(), 0o600)

    def _new(self) -> bytes:
        return bytes.fromhex(self._record.get("blank", "")) if self._restores() else super()._new()

    def _restores(self) -> bool:
        return self._is_emptied() and ("blank" in self._record or not self.path.is_symlink())

    def _is_emptied(self) -> bool:
        return self._removing and _is_blank(self.text)

    def _unlink(self) -> None:
        if self._read() != self._old:
            raise SettingsError(f"{self.path} changed meanwhile. Run the command again.")
        try:
            self.path.unlink()
        except OSError as error:
            raise SettingsError(f"{self.path} cannot be removed: {error.strerror}.") from error
        with suppress(OSError):
            self._record_path.unlink(missing_ok=True)
            for folder in self.made_folders():
                folder.rmdir()  # Only an empty one goes.


def selector(*keys: str | int) -> str:
    return "".join(f"[{json.dumps(key)}]" for key in keys)


def _is_blank(text: str) -> bool:
    return "".join(text.split()) in ("", "{}")
