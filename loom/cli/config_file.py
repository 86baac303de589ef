"""Editing a config file from the command line, with its comments and layout kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loom.errors import SettingsError
from loom_tools import ToolError
from loom_tools.documents import operations
from loom_tools.system.atomic_write import save_users_file
from loom_tools.system.locks import locked
from loom_tools.text.diff import difference
from loom_tools.text.encoding import decode_file


class ConfigFile:
    """A JSON or TOML file, edited in memory until `save`. A missing one holds `empty`."""

    def __init__(self, path: Path, empty: str = "") -> None:
        self.path = path
        self._old = self._read()
        with _as_settings_error():
            text, self._encoding = decode_file(self._old, str(path))
        self.text = text if text.strip() else empty or text

    def data(self) -> Any:
        with _as_settings_error():
            return operations.get(self.text, str(self.path), "")

    def edit(self, op: str, selector: str, value: Any = operations.MISSING) -> None:
        """Apply one of the `doc.*` operations."""
        with _as_settings_error():
            self.text = operations.apply(self.text, str(self.path), op, selector, value=value)

    def diff(self) -> str:
        return difference(self.path.name, self._old, self._new())

    def save(self, mode: int = 0o600) -> None:
        """All or nothing. A link stays a link, and `mode` is only for a new file."""
        real, data = Path(os.path.realpath(self.path)), self._new()
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            # Of two commands that edit one file at once, the second sees that it has changed.
            with locked(real.parent, folder=True):
                if self._read() != self._old:
                    raise SettingsError(f"{self.path} changed meanwhile. Run the command again.")
                save_users_file(real, data, mode)
        except OSError as error:
            raise SettingsError(f"{self.path} cannot be written: {error.strerror}.") from error
        self._old = data

    def _new(self) -> bytes:
        return self._encoding.bom + self.text.encode(self._encoding.codec, "surrogateescape")

    def _read(self) -> bytes:
        try:
            if self.path.exists() and not self.path.is_file():
                raise SettingsError(f"{self.path} is not a plain file. Move it out of the way.")
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise SettingsError(f"{self.path} cannot be read: {error.strerror}.") from error


@contextmanager
def _as_settings_error() -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        said = f"{error.problem} Edit it by hand." if error.advice else error.message
        raise SettingsError(said) from None
