"""The half that runs in the server, which reads a module's bytes and never imports it."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from loom.catalog import ToolSpec
from loom.schema.describe import Signature
from loom_supervisors import ChannelClosed, Port
from loom_tools.definition import Options

_SIZE_LIMIT = 8 << 20
_SNAPSHOT = "from loom.modules.inside import run as __run__\n__run__(globals(), %r, %r, %r)\n"


class Modules:
    """Workers run a snapshot of the last version that loaded, so a bad save breaks no tool."""

    def __init__(self, root: Path, scratch: str, open_port: Callable[[str], Port]) -> None:
        self._root = root
        self._scratch = Path(scratch)
        self._open_port = open_port
        self._good: dict[Path, tuple[Path, list[ToolSpec]]] = {}

    def paths(self, names: Sequence[str]) -> list[Path]:
        return list(dict.fromkeys(self._root / os.path.expanduser(name) for name in names))

    def load(self, names: Sequence[str], seconds: float, warnings: list[str]) -> list[ToolSpec]:
        """The tools of these modules. One that fails adds a warning, and keeps what it had."""
        specs = []
        for path in self.paths(names):
            try:
                self._refresh(path, seconds)
            except (OSError, ValueError) as error:
                kept = " Its last good version is in force." * (path in self._good)
                cause = error.strerror if isinstance(error, OSError) else str(error)[:500]
                warnings.append(f"The module {path} did not load: {cause}.{kept}")
            specs += self._good[path][1] if path in self._good else []
        return specs

    def _refresh(self, path: Path, seconds: float) -> None:
        if path.stat().st_size > _SIZE_LIMIT or not path.is_file():
            raise ValueError("it must be a Python file of at most 8 MiB")
        folder = self._root if path.is_relative_to(self._root) else path.parent
        text = (_SNAPSHOT % (str(path), str(folder), path.read_bytes())).encode()
        snapshot = self._scratch / f"module_{hashlib.sha256(text).hexdigest()[:16]}.py"
        if path not in self._good or self._good[path][0] != snapshot:
            snapshot.write_bytes(text)
            self._good[path] = snapshot, self._describe(path, snapshot, seconds)

    def _describe(self, path: Path, snapshot: Path, seconds: float) -> list[ToolSpec]:
        def reference(attribute: str) -> tuple[str, str, str]:
            return "__main__", str(snapshot), attribute

        port = self._open_port("loom.modules.inside:describe")
        limit = threading.Timer(seconds, port.close)
        limit.daemon = True
        limit.start()
        try:
            port.send([reference("__dict__"), str(path)])
            answer = port.receive()
        except ChannelClosed:
            raise ValueError(f"importing it ended the process or took over {seconds} s") from None
        finally:
            limit.cancel()
            port.close()
        if "error" in answer:
            raise ValueError(answer["error"])
        return [
            ToolSpec(
                tool["name"],
                Options(*tool["options"]),
                Signature(*tool["signature"]),
                reference(tool["attribute"]),
                tool["setup"] and reference(tool["setup"]),
                origin=str(path),
            )
            for tool in answer["tools"]
        ]
