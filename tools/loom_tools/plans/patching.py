"""The `patch.apply` operation. A hunk may have moved, but its text must match exactly."""

from pathlib import Path

from loom_tools.diff import split_lines
from loom_tools.errors import ToolError
from loom_tools.line_ends import end_near
from loom_tools.plans.fields import Fields
from loom_tools.plans.patch_format import Hunk, Patch, parse
from loom_tools.plans.stage import Stage
from loom_tools.plans.whole_files import move, require_free
from loom_tools.text import Encoding


def paths(op: Fields) -> list[str]:
    patches = parse(op["diff"])
    if any("" in patch[:2] or patch[:2] == (None, None) for patch in patches):
        raise ToolError("A file in diff has no name. Write `--- a/FILE`.", "parse_error")
    return [name for patch in patches for name in patch[:2] if name]


def apply(stage: Stage, op: Fields) -> None:
    # Git's copies are of the files as they were, before the same diff changes them.
    for patch in sorted(parse(op["diff"]), key=lambda patch: patch.transfer != "copy"):
        stage.require_time()
        path = _prepared(stage, patch)
        if patch.hunks:
            _edit(stage, path, patch.hunks)
        if patch.target is None:
            if stage.text(path):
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


def _edit(stage: Stage, path: Path, hunks: list[Hunk]) -> None:
    text, name = stage.text(path), stage.name(path)
    encoding = Encoding.of(stage.change.read(path))
    if encoding.bom and any(line[1:2] == "\ufeff" for line in hunks[0].lines):
        # To git the BOM is a part of the first line.
        unmarked = encoding._replace(bom=b"")
        stage.write(path, unmarked.encode(_patched("\ufeff" + text, hunks, name)))
    else:
        stage.write_text(path, _patched(text, hunks, name))


def _patched(text: str, hunks: list[Hunk], name: str) -> str:
    lines = split_lines(text)
    bare = list(map(_bare, lines))
    usual = end_near(text, len(text)) or "\n"
    placed, shift = [], 0
    for number, hunk in enumerate(hunks, 1):
        old = [_bare(line[1:]) for line in hunk.lines if line[0] != "+"]
        at = _place(bare, old, hunk, shift, f"Hunk {number} ({hunk.header}) of {name}")
        shift = shift if hunk.start is None else at - hunk.start
        placed.append((at, at + len(old), number, hunk))
    result: list[str] = []
    done = 0
    for at, stop, number, hunk in sorted(placed):
        if at < done:
            raise ToolError(f"Hunk {number} of {name} overlaps another. Join the two.")
        near = "".join(lines[max(0, at - 1) : at + 1])
        result += lines[done:at]
        result += _rewritten(lines[at:stop], hunk, end_near(near, len(near)))
        done = stop
    result += lines[done:]
    ended = (line if line.endswith("\n") else line + usual for line in result[:-1])
    return "".join([*ended, *result[-1:]])


def _place(lines: list[str], old: list[str], hunk: Hunk, shift: int, subject: str) -> int:
    """Where the header says, as far off as the last hunk was, else the only place that fits."""
    for at in () if hunk.start is None else (hunk.start + shift, hunk.start):
        if 0 <= at <= len(lines) and lines[at : at + len(old)] == old:
            return at
    if not old:
        if not lines:
            return 0
        raise ToolError(f"{subject} has no context to place it by. Add a line or two.", "no_match")
    text, wanted = ("\n".join(["", *each, ""]) for each in (lines, old))
    first = text.find(wanted)
    if first < 0:
        from loom_tools.files.nearest import explain_miss

        miss = explain_miss("\n".join(lines), "\n".join(old)).replace("old_string", "the hunk")
        raise ToolError(f"{subject} does not match. {miss}", "no_match")
    if (second := text.find(wanted, first + 1)) >= 0:
        one, other = (text.count("\n", 0, at) + 1 for at in (first, second))
        raise ToolError(
            f"{subject} fits at line {one} and at line {other}. "
            "Give the right line in its header, or more context.",
            "ambiguous",
        )
    return text.count("\n", 0, first)


def _rewritten(found: list[str], hunk: Hunk, end: str | None) -> list[str]:
    """Added lines take the file's line end, unless the hunk has the file's own ends right."""
    old = [line[1:] for line in hunk.lines if line[0] != "+"]
    literal = old == found and any(line.endswith("\n") for line in old)
    kept, result = iter(found), []
    for line in hunk.lines:
        if line[0] != "+":
            own = next(kept)
            result += [own] * (line[0] == " ")
        elif literal or end is None or not line.endswith("\n"):
            result.append(line[1:])
        else:
            result.append(_bare(line[1:]) + end)
    return result


def _bare(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")
