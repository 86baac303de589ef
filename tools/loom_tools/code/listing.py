"""Labelled groups of places, cut to fit one result."""

from collections.abc import Mapping, Sequence

from loom_tools import Budget
from loom_tools.code.wording import MOST_HITS

RELATED = "through an override or a base"
UNRESOLVED = "unresolved, so they may be uses"
NAMESAKES = "namesakes, which resolve elsewhere"

_MOST_NAMESAKES = 10


def grouped(groups: Mapping[str, Sequence[object]], budget: Budget) -> tuple[list[str], bool]:
    """A label and rows for each group that has any, and whether that is all of them."""
    rows = {
        label: [str(each) for each in group[: _MOST_NAMESAKES if label == NAMESAKES else MOST_HITS]]
        for label, group in groups.items()
        if group
    }
    share = _share(list(rows.values()), budget)
    lines, whole = [], True
    for label, group in rows.items():
        shown, total = group[:share], len(groups[label])
        cut = f"{len(shown)} of " if total > len(shown) else ""
        lines += [f"{label} ({cut}{total:,}):", *(f"  {row}" for row in shown)]
        whole &= not cut or label == NAMESAKES
    return lines, whole


def _share(groups: list[list[str]], budget: Budget) -> int:
    """How many rows each group may show, so that a large one crowds out no other."""
    count = size = 0
    for share in range(MOST_HITS):
        layer = [rows[share] for rows in groups if share < len(rows)]
        count, size = count + len(layer), size + sum(budget.size(f"  {row}\n") for row in layer)
        if count > MOST_HITS or size > budget.text * 0.8:
            return max(share, 1)
    return MOST_HITS
