"""The project as an operation sees it: the disk, under what earlier operations staged."""

import os
from collections.abc import Iterator
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.plans.fields import Fields
from loom_tools.plans.touched_files import TouchedFiles
from loom_tools.text.encoding import Encoding, decode_file, has_undecoded
from loom_tools.workspace.changeset.staging import Changeset

STAGED_LIMIT = 256 << 20
_COMMIT_TIME = 5.0
_NOTES_SHOWN = 8


class Stage:
    """Read through `change`, but write through the stage, which knows who wrote what."""

    def __init__(self, ctx: Context, change: Changeset, touched: TouchedFiles) -> None:
        self.change = change
        self.step = 0
        """The index of the operation that is running."""
        self.writers: dict[Path, int] = {}
        """For each staged path, the last operation that wrote or deleted it."""
        self.origins: dict[str, str] = {}
        """For each renamed file, the path that it had before the plan."""
        self.dropped: dict[str, None] = {}
        """The words that `code.rewrite` took out, whose other uses the result lists."""
        self._ctx = ctx
        self._touched = touched
        self._notes: dict[str, None] = {}
        self._sizes: dict[Path, int] = {}
        self._size = 0

    def path(self, typed: str) -> Path:
        return self._touched.named[typed]

    def unlinked(self, typed: str) -> Path:
        """A path to delete or rename. Following a link there would remove the wrong file."""
        if os.path.islink(self._ctx.workspace.root / os.path.expanduser(typed)):
            raise ToolError(
                f"{typed} is a symbolic link, which a plan does not delete or rename. "
                "Use shell, or name the file that it points to."
            )
        return self.path(typed)

    def name(self, path: Path) -> str:
        return self._ctx.workspace.relative(path)

    def text(self, path: Path) -> str:
        """A file's text, without its BOM."""
        return decode_file(self.change.read(path), self.name(path))[0]

    def texts(self, op: Fields) -> Iterator[tuple[Path, str]]:
        """The file at the operation's `path`, or each text file that its `glob` matches."""
        if "glob" not in op:
            yield self.path(op["path"]), self.text(self.path(op["path"]))
            return
        matched = False
        for path in self._touched.matching(op, self.writers):
            self.require_time()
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
        encoding = Encoding.of(self.change.read(path) if self.change.exists(path) else b"")
        if has_undecoded(text) and _beyond_ascii(text) > _beyond_ascii(self.text(path)):
            self.note(f"new text is {encoding.codec}, but other bytes of {self.name(path)} are not")
        try:
            self.write(path, encoding.encode(text))
        except UnicodeEncodeError as error:
            raise ToolError("The new text is not valid Unicode. Check its escapes.") from error

    def write(self, path: Path, content: bytes, *, mode: int | None = None) -> None:
        change = self.change
        if mode is None and change.exists(path) and change.read(path) == content:
            return
        change.write(path, content, mode=mode)
        self._count(path, len(content))

    def delete(self, path: Path) -> None:
        self._count(path, len(self.change.read(path)))
        self.change.delete(path)
        self.origins.pop(str(path), None)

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
        if self._ctx.time_left() < _COMMIT_TIME:
            raise ToolError("The plan ran out of time before any write. Split it.", "timeout")

    def _count(self, path: Path, size: int) -> None:
        self.writers[path] = self.step
        self._size += size - self._sizes.get(path, 0)
        self._sizes[path] = size
        if self._size > STAGED_LIMIT:
            raise ToolError(
                f"The files that one plan changes may total {STAGED_LIMIT >> 20} MiB. Split it.",
                "too_large",
            )


def _beyond_ascii(text: str) -> int:
    """How many characters are not ASCII, leaving out bytes that did not decode."""
    return len(text.encode(errors="ignore").decode()) - len(text.encode("ascii", "ignore"))
