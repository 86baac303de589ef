"""An entry of `tools.disabled`: a tool's name, or a glob in the dialect of the deny rules."""

import re
from collections.abc import Callable
from functools import lru_cache


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[{")


@lru_cache(maxsize=256)
def name_test(pattern: str) -> Callable[[str], object]:
    """Raises ValueError for a glob that cannot be used."""
    if not is_glob(pattern):
        return pattern.__eq__
    from loom_tools.workspace.globs import translate

    try:
        return re.compile("|".join(translate([pattern]))).fullmatch
    except (ValueError, re.error) as error:
        raise ValueError(f"the glob cannot be used ({error}). Write a simpler one") from None
