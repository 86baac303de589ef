"""The workspace that a tool is given: the path rules, and whole-file reads and writes."""

import os

from loom_tools.workspace.paths import PathRules


class Workspace(PathRules):
    """A project folder, with the rules for what may be touched in it."""

    def read_text(self, path: str | os.PathLike[str], *, encoding: str | None = None) -> str:
        """A whole text file, without its BOM. `write_text` restores bytes that do not decode."""
        from loom_tools.text.encoding import decode_file
        from loom_tools.workspace.lookalikes import path_errors
        from loom_tools.workspace.regular import open_regular

        real = self.resolve(path)
        name = self.relative(real)
        with path_errors(self, real), open_regular(real, name)[0] as file:
            return decode_file(file.readall(), name, encoding)[0]

    def write_text(
        self, path: str | os.PathLike[str], text: str, *, encoding: str | None = None
    ) -> str | None:
        """Write as `file_write` does. Returns the change's ID, or None if nothing differs."""
        if self._write_through:
            arguments = {"path": os.fspath(path), "content": text, "encoding": encoding}
            result = self._write_through("file_write", arguments)
            result.unwrap()  # Raises its error.
            change: str | None = result.facts.get("change")
            return change
        from loom_tools.workspace.overwrite import overwrite

        return overwrite(self, path, text, tool="write_text", encoding=encoding).change
