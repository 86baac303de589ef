"""How large one call's result may be, and how to cut text to that size.

A client that cuts a result itself makes "lines 1-900" false, and the next page then skips text. So
each client's call gets a Budget, from `loom.dispatch.clients` or the settings, and a tool that
pages measures with `ctx.budget`. Nested calls, the Python API and the command line get the default,
of 40,000 characters. `Result.render` is the backstop, for upstreams, users' tools and errors too.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

RESULT_LIMIT = 40_000
"""The most characters in a result, Loom's own lines included, where no byte limit applies."""

TEXT_BUDGET = 37_000
"""`Budget.text` for such a result. `ctx.budget` is right for every client."""

_GAP = " ... "


class Budget(NamedTuple):
    """The size of result that the caller keeps whole. Measure text with `size`, not `len`."""

    limit: int = RESULT_LIMIT
    """For the whole result, Loom's own lines included."""
    in_bytes: bool = False
    """Whether sizes are UTF-8 bytes, and not characters."""
    surcharges: Mapping[str, int] | None = None
    """What a character costs besides, for a client that escapes it or that limits lines."""

    @property
    def text(self) -> int:
        """What a tool that cuts its own output should aim for. The rest is room for notes."""
        return self.limit - min(RESULT_LIMIT - TEXT_BUDGET, self.limit // 4)

    def size(self, text: str) -> int:
        """The size of two texts joined is the sum of their sizes."""
        if not self.in_bytes:
            return len(text)
        size = len(text.encode(errors="surrogatepass"))
        if self.surcharges:
            size += sum(text.count(each) * cost for each, cost in self.surcharges.items())
        return size

    def head(self, text: str, room: int) -> str:
        """The longest start of `text` that fits in `room`."""
        text = text[: max(room, 0)]
        if self.size(text) <= room:
            return text
        return text[: bisect_right(range(len(text)), room, key=lambda n: self.size(text[: n + 1]))]

    def tail(self, text: str, room: int) -> str:
        """The longest end of `text` that fits in `room`."""
        return self.head(text[::-1], room)[::-1]

    def shortened(self, lines: Sequence[str], room: int) -> list[str]:
        """Every line, within `room` when joined. The longest lose their middles."""
        kept = list(lines)
        room -= self.size("\n") * (len(kept) - 1)
        for done, index in enumerate(sorted(range(len(kept)), key=lambda i: self.size(kept[i]))):
            line, share = kept[index], room // (len(kept) - done)
            if self.size(line) > share:
                half = (share - len(_GAP)) // 2
                kept[index] = self.head(self.head(line, half) + _GAP + self.tail(line, half), share)
            room -= self.size(kept[index])
        return kept


DEFAULT = Budget()
"""For a caller with no known limit."""
