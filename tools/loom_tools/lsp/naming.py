"""From a name, and perhaps a line, to the place in a file that a language server is asked about.

A model can give a name and a line, but it miscounts columns.
"""

from loom_tools.errors import ToolError
from loom_tools.syntax.source import Source, Symbol, split_name
from loom_tools.syntax.uses import Use, is_identifier, uses
from loom_tools.text.wording import abridged

_LINES_SHOWN = 10


def last_word(name: str) -> str:
    """The identifier that a dotted name ends with, or a ToolError."""
    word = split_name(name)[0].rpartition(".")[2]
    if not is_identifier(word):
        raise ToolError(f"{name!r} is not a name. Give one such as get_all or Registry.get_all.")
    return word


def name_offset(symbol: Symbol) -> int:
    """The offset at which a definition's own name begins."""
    return max(symbol.start, symbol.name_at[0] - len(symbol.name.rpartition(".")[2]))


def offsets_of(source: Source, file: str, name: str, line: int | None = None) -> list[int]:
    """The offsets in `source.text` at which the name may be meant, or a ToolError.

    With `line`, or as `name:LINE`, it is the name on that line, else its definition around that
    line. Without, it is the file's definition. If the outline has none, as for an import, a field
    or a local, it is every occurrence. Only then are there several, and they may be namesakes.
    `file` is what errors call this text.
    """
    word = last_word(name)
    dotted, _, suffix = split_name(name)
    owner, line = dotted.rpartition(".")[0], line or suffix
    found = uses(source, [word])
    if line:
        return [_on_line(source, file, dotted, line, found)]
    if not source.named(name):
        owners = source.named(owner) if owner else []
        inside = [use for use in found if any(s.start <= use.start < s.end for s in owners)]
        if meant := _received_by(owner, found) or _own(inside):
            return [use.start for use in meant]
    return [name_offset(source.find(name, file))]


def _on_line(source: Source, file: str, dotted: str, line: int, found: list[Use]) -> int:
    owner, _, word = dotted.rpartition(".")
    around = source.named(f"{dotted}:{line}")
    here = [use for use in found if source.line_at(use.start) == line]
    if defining := [use for use in here if any(use.end in symbol.name_at for symbol in around)]:
        return defining[0].start
    # A recursive call, or `super().name()`, is meant only if it is spelled with its receiver.
    exact = [use for use in here if use.receiver == owner]
    if meant := exact or _received_by(owner, here) or ([] if owner and around else here):
        spellings = list(dict.fromkeys(f"{use.receiver}.{word}".lstrip(".") for use in meant))
        if spellings[1:]:
            raise ToolError(
                f"{file}:{line} has {word} more than once. Name one of these: "
                + abridged(spellings, _LINES_SHOWN),
                "ambiguous",
            )
        return meant[0].start
    if around:
        return name_offset(around[0])
    lines = sorted({source.line_at(use.start) for use in found}, key=lambda n: (abs(n - line), n))
    where = f"Nearest first, it is on: {abridged(list(map(str, lines)), _LINES_SHOWN)}."
    advice = where if lines else "It is nowhere in that file's code. Check name and path."
    raise ToolError(f"{word} is not on line {line} of {file}. {advice}", "no_match")


def _received_by(owner: str, found: list[Use]) -> list[Use]:
    return [use for use in found if not owner or f".{use.receiver}".endswith(f".{owner}")]


def _own(inside: list[Use]) -> list[Use]:
    """Of the uses inside a definition, those of its own members and locals."""
    members = [use for use in inside if use.receiver in ("self", "this", "cls")]
    return members or [use for use in inside if not use.receiver]
