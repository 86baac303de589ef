"""The `patch.apply` operation. A hunk may have moved, but its text must match exactly."""

from pathlib import Path

from loom_tools import ToolError
from loom_tools.plans.fields import Fields
from loom_tools.plans.patch_format import parse
from loom_tools.plans.patch_placing import Placer, bare
from loom_tools.plans.patch_reader import Hunk, Patch
from loom_tools.plans.stage import Stage
from loom_tools.plans.whole_files import move, require_free
from loom_tools.text.diff import after_lines, split_lines
from loom_tools.text.encoding import Encoding
from loom_tools.text.line_ends import end_near


def paths(op: Fields) -> list[str]:
    patches = parse(op["diff"]).patches
    if any("" in patch[:2] or patch[:2] == (None, None) for patch in patches):
        raise ToolError("A file in diff has no name. Give its path.", "parse_error")
    return [name for patch in patches for name in patch[:2] if name]


def apply(stage: Stage, op: Fields) -> None:
    patches, notes = parse(op["diff"])
    for note in notes:
        stage.note(note)
    # Git's copies are of the files as they were, before the same diff changes them.
    for patch in sorted(patches, key=lambda patch: patch.transfer != "copy"):
        stage.require_time()
        path = _prepared(stage, patch)
        if patch.hunks:
            _edit(stage, path, patch)
        if patch.target is None:
            if (patch.hunks or not patch.enveloped) and stage.text(path):
                raise ToolError(
                    f"diff deletes {stage.name(path)}, which holds more than the diff shows. "
                    "Read it again, or use file.delete.",
                    "no_match",
                )
            stage.delete(path)
        elif patch.executable is not None:
            _set_executable(stage, path, patch.executable)


def _prepared(stage: Stage, patch: Patch) -> Path:
    """Make, copy or rename the file that the hunks apply to."""
    if patch.target is None:
        return stage.unlinked(patch.source or "")
    target = stage.path(patch.target)
    if patch.source is None:
        require_free(stage, target)
        stage.write(target, b"")
    elif patch.transfer == "rename":
        move(stage, stage.unlinked(patch.source), target)
    elif patch.transfer == "copy":
        require_free(stage, target)
        source = stage.path(patch.source)
        stage.write(target, stage.change.read(source), mode=stage.change.mode(source))
    elif not stage.change.exists(target):  # as from `diff -u f f.new`
        return stage.path(patch.source)
    return target


def _set_executable(stage: Stage, path: Path, executable: bool) -> None:
    """Git records only this. Whoever may read the file may then run it."""
    mode = stage.change.mode(path)
    if mode is not None or executable:
        mode = 0o644 if mode is None else mode
        mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
        stage.write(path, stage.change.read(path), mode=mode)


def _edit(stage: Stage, path: Path, patch: Patch) -> None:
    text, name = stage.text(path), stage.name(path)
    encoding = Encoding.of(stage.change.read(path))
    if encoding.bom and any(line[1:2] == "\ufeff" for line in patch.hunks[0].lines):
        # To git the BOM is a part of the first line.
        unmarked = encoding._replace(bom=b"")
        stage.write(path, unmarked.encode(_patched(stage, "\ufeff" + text, patch, name)))
    else:
        stage.write_text(path, _patched(stage, text, patch, name))


def _patched(stage: Stage, text: str, patch: Patch, name: str) -> str:
    placer, placed = Placer(text, patch, name, stage.note), []
    for number, hunk in enumerate(patch.hunks, 1):
        stage.require_time()
        placed.append((*placer.place(number, hunk), number, hunk))
    pieces: list[str] = []
    done = offset = 0
    for at, stop, number, hunk in sorted(placed):
        if at < done:
            raise ToolError(f"Hunk {number} of {name} overlaps another. Join the two.")
        start = after_lines(text, offset, at - done)
        pieces.append(text[offset:start])
        done, offset = stop, after_lines(text, start, stop - at)
        pieces += _rewritten(split_lines(text[start:offset]), hunk, end_near(text, start))
    *body, last = [piece for piece in [*pieces, text[offset:]] if piece] or [""]
    if patch.enveloped and _stays_unended(text, patch) and bare(last)[-1:] not in ("", "\n"):
        last = bare(last)
    usual = end_near(text, len(text)) or "\n"
    return "".join([*(piece if piece.endswith("\n") else piece + usual for piece in body), last])


def _stays_unended(text: str, patch: Patch) -> bool:
    """Whether the file has no final newline, and no `\\ No newline` line speaks of that."""
    silent = all(line.endswith("\n") for line in patch.hunks[-1].lines)
    return silent and text[-1:] not in ("", "\n")


def _rewritten(found: list[str], hunk: Hunk, end: str | None) -> list[str]:
    """Added lines take the file's line end, unless the hunk has the file's own ends right."""
    old = [line[1:] for line in hunk.lines if line[0] != "+"]
    literal = old == found and any(line.endswith("\n") for line in old)
    kept, result = iter(found), []
    for line in hunk.lines:
        if line[0] != "+":
            own = next(kept)
            result += [own] if line[0] == " " else []
        elif literal or end is None or not line.endswith("\n"):
            result.append(line[1:])
        else:
            result.append(bare(line[1:]) + end)
    return result
