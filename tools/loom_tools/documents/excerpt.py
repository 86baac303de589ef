"""The start of a value that is too large to show, as JSON that is still valid."""

from collections.abc import Iterable

from loom_tools.api.budget import Budget
from loom_tools.api.short_json import shortened_string

_MARKS = {"]": '"[loom] the rest is left out"', "}": '"[loom]": "the rest is left out"'}
_RESERVE = 100


def closed_start(pieces: Iterable[str], budget: Budget) -> str:
    """It stops between two of `json_pieces`' members, unless one text is most of the excerpt.

    It never reads all the pieces, because YAML's aliases can make a small file endless.
    """
    kept: list[str] = []
    closers, room = "", budget.text - _RESERVE
    last_member = 0, ""
    for piece in pieces:
        if piece[0] in "[{" and "\n" in piece:
            closers = ("]" if piece[0] == "[" else "}") + closers
        elif piece[0] == "\n":
            closers = closers[1:]
        left = room - len(closers)
        is_text = piece[0] == piece[-1] == '"'
        if budget.size(piece) > left:
            if is_text and left > budget.text // 2:
                piece = shortened_string(piece, budget, left - _RESERVE)
            elif closers:
                count, closers = last_member
                return "".join(kept[:count]) + _MARKS[closers[0]] + closers
            else:  # The last bracket, or a number of thousands of digits.
                piece = piece[-1] if kept else _MARKS["]"]
        kept.append(piece)
        room -= budget.size(piece)
        if piece[0] in "[{," and "\n" in piece:
            last_member = len(kept), closers
    return "".join(kept)
