"""An entry of a node's `files`: a path, or `path::Symbol` for one definition in a source file."""

from loom_tools.syntax.languages import language_of

MARK = "::"


def split(target: str) -> tuple[str, str]:
    """The path and the symbol, which is empty for a whole file. A symbol may hold `::` too."""
    at = target.find(MARK)
    while at >= 0 and not language_of(target[:at]):
        at = target.find(MARK, at + 1)
    return (target, "") if at < 0 else (target[:at], target[at + len(MARK) :])
