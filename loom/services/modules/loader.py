"""The half that runs in the server, which reads a module's bytes and never imports it."""

import hashlib
import os
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.reloader import Reloader
from loom.dispatch.schema.describe import Signature
from loom.dispatch.service import Service
from loom.project.project import Project
from loom_supervisors import ChannelClosed, settle, shortage
from loom_tools.api.definition import Options

_SIZE_LIMIT = 8 << 20
_IMPORT_SECONDS = 60
_START_PATIENCE, _RELOAD_PATIENCE = 3, 0.5
"""Seconds that a serving Loom waits for modules. Slower ones are published when they are ready."""
_RETRY_SECONDS = 1
_SNAPSHOT = (
    "from loom.services.modules.inside import run as __run__\n__run__(globals(), %r, %r, %r)\n"
)

Found = list[tuple[ToolSpec, str]]
"""Each tool, and the file that defines it."""


class _Attempt(NamedTuple):
    """An import of one saved version. Cancelling its future ends it."""

    version: tuple[Path, int]
    found: Future[Found]


class Modules(Service):
    """Workers run a snapshot of the last version that loaded, so a bad save breaks no tool."""

    def __init__(self, project: Project, reloader: Reloader, serving: bool) -> None:
        self._project = project
        self._reloader = reloader
        self._root = project.root or Path()
        self._patience: float | None = _START_PATIENCE if serving else None
        self._attempts: dict[Path, _Attempt] = {}
        self._good: dict[Path, Found] = {}
        self._failed: dict[str, str] = {}
        """The warning about each module that did not load, by its path."""

    def describe(self) -> dict[str, Any]:
        return {"failed_modules": self._failed} if self._failed else {}

    def sources(self) -> list[Path]:
        names = self._project.settings.tools.modules if self._project.root else []
        return list(dict.fromkeys(self._root / os.path.expanduser(name) for name in names))

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        """Add the modules' tools. One that fails or is late adds a warning."""
        patience, self._patience = self._patience, _RELOAD_PATIENCE
        if self._project.sandbox.refusal:
            return
        paths, fresh = self.sources(), []
        errors: dict[Path, BaseException] = {}
        for path in self._attempts.keys() - paths:
            self._attempts.pop(path).found.cancel()
        for path in paths:
            try:
                fresh += self._begin(path)
            except (OSError, RuntimeError) as error:
                errors[path] = error
        for late in wait(fresh, patience).not_done:
            late.add_done_callback(lambda _: self._reloader.request(0))
        failed = {}
        for path in paths:
            if problem := self._collect(path, errors):
                kept = " Its last good version is in force." * (path in self._good)
                warnings.append(f"The module {path} {problem}.{kept}")
                if path in errors:
                    failed[str(path)] = warnings[-1]
            others = {str(other) for other in paths if other != path}
            tools += [spec for spec, file in self._good.get(path, []) if file not in others]
        self._failed = failed
        if any(map(shortage, errors.values())):
            self._reloader.request(_RETRY_SECONDS)

    def _begin(self, path: Path) -> list[Future[Found]]:
        """Start importing it, if it has been saved since the last try."""
        status = path.stat()
        if status.st_size > _SIZE_LIMIT or not path.is_file():
            raise OSError("it must be a Python file of at most 8 MiB")
        folder = self._root if path.is_relative_to(self._root) else path.parent
        text = (_SNAPSHOT % (str(path), str(folder), path.read_bytes())).encode()
        snapshot = Path(self._project.scratch.path, f"{hashlib.sha256(text).hexdigest()[:16]}.py")
        attempt = _Attempt((snapshot, status.st_mtime_ns), Future())
        if last := self._attempts.get(path):
            if last.version == attempt.version:
                return []
            self._attempts.pop(path).found.cancel()
        if not snapshot.exists():
            snapshot.write_bytes(text)

        def run() -> None:
            try:
                settle(attempt.found, self._describe(path, snapshot, attempt.found))
            except Exception as error:
                settle(attempt.found, error)

        threading.Thread(target=run, name=f"import {path.name}", daemon=True).start()
        self._attempts[path] = attempt
        return [attempt.found]

    def _collect(self, path: Path, errors: dict[Path, BaseException]) -> str | None:
        """Take its tools, or say why not. An attempt that met a shortage will be made again."""
        if not (error := errors.get(path)):
            found = self._attempts[path].found
            if not found.done():
                return "is still being imported"
            if not (error := found.exception()):
                self._good[path] = found.result()
                return None
            errors[path] = error
        if lack := shortage(error):
            self._attempts.pop(path, None)
        return f"did not load: {lack or getattr(error, 'strerror', None) or str(error)[:500]}"

    def _describe(self, path: Path, snapshot: Path, outcome: Future[Found]) -> Found:
        def reference(attribute: str) -> tuple[str, str, str]:
            return "__main__", str(snapshot), attribute

        request = [reference("__dict__"), str(path), self._project.grants()]
        port = self._project.open_port("loom.services.modules.inside:describe")
        outcome.add_done_callback(lambda _: port.close())
        limit = threading.Timer(_IMPORT_SECONDS, port.close)
        limit.daemon = True
        limit.start()
        try:
            port.send(request)
            answer = port.receive()
        except ChannelClosed:
            said = f"importing it ended the process or took over {_IMPORT_SECONDS} s"
            raise ValueError(said) from port.start_error
        finally:
            limit.cancel()
        if "error" in answer:
            raise ValueError(answer["error"])
        return [
            (
                ToolSpec(
                    tool["name"],
                    self._confined(Options(*tool["options"]), path),
                    Signature(*tool["signature"]),
                    reference(tool["attribute"]),
                    tool["setup"] and reference(tool["setup"]),
                    origin=str(path),
                    errors=(reference(f"{tool['attribute']}.options.errors"),),
                    output_schema=tool["output_schema"],
                ),
                tool["defined_in"],
            )
            for tool in answer["tools"]
        ]

    def _confined(self, options: Options, path: Path) -> Options:
        """A pool's name gains the module's, so that no other module's tool joins it."""
        pool = options.pool and f"{os.path.relpath(path, self._root)}:{options.pool}"
        return options._replace(sandboxed=True, reading_form=None, command=None, pool=pool)
