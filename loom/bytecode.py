"""Bytecode for modules that the installer did not compile, and that Python will not save itself.

It is kept in Loom's state, not its cache. Users often let commands write to ~/.cache, and what is
here runs outside the sandbox. The state already holds the approvals of what may run.
"""

import marshal
import os
import sys
import time
from importlib import machinery
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEPT_SECONDS = 30 * 86_400
_SEAL_BYTES = 8


def keep_bytecode() -> None:
    """From now on, save and reuse whatever this process has to compile in order to import it."""
    loaders = (
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    # Before Python's own hook for folders, which is the last.
    sys.path_hooks.insert(-1, machinery.FileFinder.path_hook(*loaders))
    sys.path_importer_cache.clear()


def bytecode_folder() -> str:
    """It is in `places.state_folder`, which is itself too slow to compile at each start."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    named = os.environ.get("XDG_STATE_HOME", "").strip()
    return f"{named if os.path.isabs(named) else os.path.expanduser(usual)}/loom/bytecode/v1"


class _Loader(machinery.SourceFileLoader):
    _has_pruned = False

    def source_to_code(self, data: "Any", path: "Any", *more: "Any", **options: "Any") -> CodeType:  # type: ignore[override]
        """Python calls this only when the module has no good bytecode of its own."""
        if not os.path.isabs(folder := bytecode_folder()):
            return super().source_to_code(data, path, *more, **options)
        identity = MAGIC_NUMBER + os.fsencode(f"{sys.flags.optimize} {path}")
        entry = f"{folder}/{source_hash(identity).hex()}"
        try:
            saved = self.get_data(entry)
        except OSError:
            saved = b""
        # The seal fails for an edited source, whatever its date, and for a damaged entry.
        if saved[:_SEAL_BYTES] == source_hash(identity + data + saved[_SEAL_BYTES:]):
            code: CodeType = marshal.loads(saved[_SEAL_BYTES:])
            return code
        code = super().source_to_code(data, path, *more, **options)
        if _python_saves(path):
            return code
        dumped = marshal.dumps(code)
        try:
            _Loader._prepare(folder)
        except OSError:  # As in the sandbox. The module is compiled again next time.
            return code
        self.set_data(entry, source_hash(identity + data + dumped) + dumped, _mode=0o600)
        return code

    @classmethod
    def _prepare(cls, folder: str) -> None:
        """Make the folder, and once, drop old entries. Those still in use are made again."""
        os.makedirs(os.path.dirname(os.path.dirname(folder)), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        if not cls._has_pruned:
            cls._has_pruned = True
            for entry in list(os.scandir(folder)):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry)


def _python_saves(source: str) -> bool:
    if sys.dont_write_bytecode:
        return False
    folder = os.path.dirname(cache_from_source(source))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder) or "."
    return os.access(folder, os.W_OK)
