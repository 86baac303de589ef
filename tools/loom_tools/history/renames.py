"""Which of a change's files were only renamed."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping

Held = tuple[int, Hashable]
"""A file's type, and its content or anything that stands for that. Empty content is false."""

_LIKENESSES: list[Callable[[str, Held], Hashable]] = [
    lambda name, held: (held, os.path.basename(name)),
    lambda name, held: held if held[1] else name,  # That both are empty proves nothing.
]


def pair_renames(gone: Mapping[str, Held], come: Mapping[str, Held]) -> dict[str, str]:
    """The new name for each old one: the same content, gone here and come there."""
    gone, come = dict(gone), dict(come)
    renames = {}
    for likeness in _LIKENESSES if gone and come else []:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for name, held in come.items():
            waiting[likeness(name, held)].append(name)
        for name, held in list(gone.items()):
            if alike := waiting.get(likeness(name, held)):
                renames[name] = alike.popleft()
                del gone[name], come[renames[name]]
    return renames
