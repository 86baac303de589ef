"""The project as an operation sees it: the disk, under what earlier operations staged."""

import os
from collections.abc import Iterator
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.plans.fields import Fields
from loom_tools.plans.listing import STAGED_LIMIT, too_much
from loom_tools.plans.rename_record import RenameRecord
from loom_tools.plans.touched_files import TouchedFiles
from loom_tools.text.encoding import Encoding, decode_file, decode_to_edit, has_undecoded
from loom_tools.text.mixing import require_one_encoding
from loom_tools.workspace.changeset.record import Version, is_file, is_folder
from loom_tools.workspace.changeset.staging import Changeset

_COMMIT_TIME = 5.0
_NOTES_SHOWN = 8


class Stage:
    """Read through `change`, but write through the stage, which knows who wrote what."""

    def __init__(self, ctx: Context, change: Changeset, touched: TouchedFiles) -> None:
        self.change = change
        self.step = 0
        """The index of the operation that is running."""
        self.encoding: str | None = None
        """The encoding that the running operation names."""
        self.encodings: dict[Path, str] = {}
        """For each file that was written in a named encoding, that name. It holds from then on."""
        self.writers: dict[Path, int] = {}
        """For each staged path, the last operation that wrote or deleted it."""
        self.origins: dict[str, str] = {}
        """For each renamed file, the path that it had before the plan."""
        self.carried: dict[Path, Path] = {}
        """For each path that only came along with its folder, where the disk has it."""
        self.removed: dict[Path, Version] = {}
        """What each deleted path held."""
        self.dropped: dict[str, None] = {}
        """The words that `code.rewrite` took out, whose other uses the result lists."""
        self.renames = RenameRecord()
        self.ctx = ctx
        self.touched = touched
        self._notes: dict[str, None] = {}
        self._sizes: dict[Path, int] = {}
        self._size = 0

    def path(self, typed: str) -> Path:
        path = self.touched.named[self.step, typed]
        if path in self.touched.literal:
            self.change.version(path)  # It is thereby read without following a link.
        return path

    def inside(self, path: Path) -> dict[Path, Version]:
        """What now lies below one end of this delete, rename or copy, parents first."""
        found = {}
        for member in self.touched.inside[self.step, path]:
            self.require_time()
            if version := self.change.version(member):
                found[member] = version
        return found

    def unlinked(self, typed: str) -> Path:
        """A path for a patch to delete or rename. Following a link would remove the wrong file."""
        spelled = self.ctx.workspace.root / os.path.expanduser(typed)
        if os.path.islink(spelled) and self.path(typed) not in self.touched.literal:
            raise ToolError(
                f"{typed} is a symbolic link, which a patch does not delete or rename. "
                "Use file.delete or file.rename, or name the file that it points to."
            )
        return self.path(typed)

    def name(self, path: Path) -> str:
        return self.ctx.workspace.relative(path)

    def text(self, path: Path) -> str:
        """A file's text, without its BOM."""
        return decode_file(self.change.read(path), self.name(path), self.encoding_of(path))[0]

    def encoding_of(self, path: Path) -> str | None:
        return self.encoding or self.encodings.get(path)

    def is_assumed_utf8(self, path: Path) -> bool:
        """Whether neither the plan nor a BOM says what an existing file's encoding is."""
        return not (self.encoding_of(path) or Encoding.of(self.change.read(path)).bom)

    def texts(self, op: Fields) -> Iterator[tuple[Path, str]]:
        """The file at the operation's `path`, or each text file that its `glob` matches."""
        if "glob" not in op:
            yield self.path(op["path"]), self.text(self.path(op["path"]))
            return
        matched = False
        visible = set(self.touched.names) if self.carried else ()
        for path in self.touched.matching(op, self.writers):
            self.require_time()
            if path in self.writers and not is_file(self.change.version(path)):
                continue
            if path in self.carried and self.name(self.carried[path]) not in visible:
                continue
            try:
                text = self.text(path)
            except ToolError as error:
                if error.kind not in ("binary", "too_large", "not_found"):
                    raise
                if error.kind == "too_large":
                    self.note(f"skipped {self.name(path)}, which is too large to edit")
            else:
                matched = True
                yield path, text
            self.change.forget(path)
        if not matched:
            raise ToolError(
                f"No text file matches {op['glob']}. Check it with file_search. "
                "A glob passes over ignored files: name those by path.",
                "no_match",
            )

    def write_text(self, path: Path, text: str) -> None:
        """Stage text, in the encoding that the file has and behind its BOM."""
        old, name = self.change.read(path) if self.change.exists(path) else b"", self.name(path)
        if named := self.encoding_of(path):
            decode_to_edit(old, name, named)
            self.encodings[path] = named
        elif old and (has_undecoded(text) or b"\x1b$" in old) and self.is_assumed_utf8(path):
            require_one_encoding(self.text(path), text, name)
        encoding = Encoding.of(old, named)
        try:
            self.write(path, encoding.encode(text))
        except UnicodeEncodeError as error:
            if named:
                encoding.require_writable(error.object[error.start], "The new text")
            raise ToolError("The new text is not valid Unicode. Check its escapes.") from error

    def write(self, path: Path, content: bytes, *, mode: int | None = None) -> None:
        change = self.change
        if mode is None and change.exists(path) and change.read(path) == content:
            return
        change.write(path, content, mode=mode)
        self._count(path, len(content))

    def delete(self, path: Path) -> None:
        self.change.read(path)  # It must be a file.
        self.put(path, None)

    def put(self, path: Path, version: Version | None, *, force: bool = False) -> None:
        """Stage a file, link or folder, or its removal."""
        old = self.change.version(path)
        self.change.put(path, version, force=force)
        counted = version or old
        self._count(path, len(counted.content) if counted else 0)
        if old and not version:
            self.origins.pop(str(path), None)
            if not is_folder(self.removed.get(path)):
                self.removed[path] = old

    def note(self, text: str) -> None:
        """Add a `[loom]` line to the result, if the plan succeeds."""
        self._notes[f"operations[{self.step}]: {text}"] = None

    def notes(self) -> list[str]:
        """Few and short, so that they cannot crowd out the change's ID."""
        more = len(self._notes) - _NOTES_SHOWN
        shown = [note[:140] for note in list(self._notes)[:_NOTES_SHOWN]]
        return shown + ([f"{more:,} more such notes"] if more > 0 else [])

    def require_time(self) -> None:
        """Give up with an answer, rather than be killed at the deadline in mid-commit."""
        if self.ctx.time_left() < _COMMIT_TIME:
            raise ToolError("The plan ran out of time before any write. Split it.", "timeout")

    def _count(self, path: Path, size: int) -> None:
        self.writers[path] = self.step
        self.carried.pop(path, None)
        self._size += size - self._sizes.get(path, 0)
        self._sizes[path] = size
        if self._size > STAGED_LIMIT:
            raise too_much()
