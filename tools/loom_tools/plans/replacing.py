"""The `replace` operation."""

from loom_tools import ToolError
from loom_tools.files.matching import applied, replacements
from loom_tools.plans.fields import Fields
from loom_tools.plans.regex import Substitution
from loom_tools.plans.stage import Stage
from loom_tools.text import diff
from loom_tools.text.mixing import require_whole_characters
from loom_tools.text.wording import counted

_LISTED = 10


def replace(stage: Stage, op: Fields) -> None:
    every = op.get("replace_all", False) or "glob" in op or "expect" in op
    regex = Substitution(op["old"], op["new"]) if op.get("regex") else None
    counts: dict[str, int] = {}
    for path, text in stage.texts(op):
        name = stage.name(path)
        splices = regex.splices(text, name) if regex else _literal(text, name, op, every)
        if len(splices) > 1 and not every:
            raise _ambiguous(text, splices, name)
        if regex and regex.has_narrow_boundary and not text.isascii():
            stage.note(r"inside a pattern, \b and \B know only ASCII letters; check the diff")
        if splices:
            if stage.is_assumed_utf8(path):
                require_whole_characters(text, splices, name)
            counts[name] = len(splices)
            stage.write_text(path, applied(text, splices, name))
    total = sum(counts.values())
    require_count(op, counts)
    if total > 1:
        stage.note(f"{total:,} replacements in {counted(len(counts), 'file')}")


def require_count(op: Fields, counts: dict[str, int], finder: str = "content_search") -> None:
    """Hold the matches in each file against `expect`, or else against there being none."""
    total = sum(counts.values())
    if total != op.get("expect", total):
        listed = [f"{count} in {name}" for name, count in list(counts.items())[:_LISTED]]
        where = f" ({', '.join(listed)}{', …' if len(counts) > _LISTED else ''})" if counts else ""
        raise ToolError(
            f"expect is {op['expect']}, but the count of matches is {total}{where}. "
            f"Look at them with {finder}.",
            "no_match",
        )
    if not total and "expect" not in op:
        raise ToolError(
            f"Nothing matches in {op.get('glob') or op['path']}, as earlier operations left it. "
            f"Try the pattern with {finder}.",
            "no_match",
        )


def _literal(text: str, name: str, op: Fields, every: bool) -> list[diff.Splice]:
    old = op["old"].replace("\r\n", "\n")
    may_miss = "glob" in op or op.get("expect") == 0
    if may_miss and old not in text.replace("\r\n", "\n"):
        return []
    return replacements(text, old, op["new"], name=name, called="old", replace_all=every)


def _ambiguous(text: str, splices: list[diff.Splice], name: str) -> ToolError:
    lines = dict.fromkeys(str(text.count("\n", 0, start) + 1) for start, _, _ in splices[:_LISTED])
    noun = "lines" if len(lines) > 1 else "line"
    return ToolError(
        f"old matches {len(splices):,} times in {name}, first on {noun} "
        f"{', '.join(lines)}. Narrow it, or pass replace_all.",
        "ambiguous",
    )
