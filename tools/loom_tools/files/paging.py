"""A bounded run of a notebook's cells or a PDF's pages, chosen by `offset` and `limit`."""

from collections.abc import Callable
from typing import NamedTuple

from loom_tools import Budget, ToolError
from loom_tools.files.excerpt import ReadRequest
from loom_tools.text.wording import counted


class Run(NamedTuple):
    text: str
    shown: range
    """The indexes of the parts in `text`, from 0."""
    is_cut: bool
    """Whether the one part that is shown did not fit whole."""
    onward: str
    """How a note says to go on. It is empty at the end, and if `limit` ended the run."""


def fitting(
    part: Callable[[int], str],
    total: int,
    noun: str,
    request: ReadRequest,
    budget: Budget,
    room: int,
) -> Run:
    """The whole parts that fit in `room`, or the start of the first if none does."""
    first = request.offset - 1 if request.offset > 0 else max(total + request.offset, 0)
    if first >= total:
        raise ToolError(
            f"offset {request.offset} is past the end: there are only {counted(total, noun)}. "
            "Use a smaller offset, or a negative one to count from the end."
        )
    texts: list[str] = []
    is_cut = False
    for index in range(first, min(total, first + (request.limit or total))):
        text = part(index)
        if (size := budget.size(text)) > room:
            if is_cut := not texts:
                texts.append(budget.head(text, room))
            break
        texts.append(text)
        room -= size
    stop = first + len(texts)
    goes_on = stop < total and len(texts) != request.limit
    onward = f"; go on with offset={stop + 1}" if goes_on else ""
    return Run("".join(texts), range(first, stop), is_cut, onward)
