"""What a check reports."""

from functools import partial
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "warn", "FAIL", "skip"]
    text: str
    """Unless all is well, it ends with the repair."""


ok = partial(Finding, "ok")
warning = partial(Finding, "warn")
failure = partial(Finding, "FAIL")
skipped = partial(Finding, "skip")
