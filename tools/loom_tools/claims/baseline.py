"""The project's files as they were when a claim was made, whoever changes them afterwards.

Only small files get a checksum, and only up to a total size. For any other, a touch is a change.
"""

import zlib
from collections.abc import Iterator
from contextlib import suppress

from loom_tools import Context
from loom_tools.finding.choice import choose
from loom_tools.finding.vetting import File, vet

Baseline = dict[str, tuple[int, int, int | None]]
"""By name: size, ctime, and a checksum that tells a change from a touch."""

_SUM_LIMIT = 1 << 20
_SUM_BUDGET = 64 << 20


def take(ctx: Context) -> Baseline:
    baseline, budget = {}, _SUM_BUDGET
    for file in _files(ctx):
        size = file.status.st_size
        summed = size <= min(_SUM_LIMIT, budget)
        budget -= size * summed
        baseline[file.name] = size, file.status.st_ctime_ns, _sum(file) if summed else None
    return baseline


def changes(ctx: Context, baseline: Baseline) -> dict[str, str]:
    """How each file differs from the baseline: added, changed or deleted."""
    found = {name: "deleted" for name in baseline if not (ctx.workspace.root / name).exists()}
    for file in _files(ctx):
        if file.name not in baseline:
            found[file.name] = "added"
            continue
        size, time, checksum = baseline[file.name]
        touched = time != file.status.st_ctime_ns
        if size != file.status.st_size or (
            touched and (checksum is None or checksum != _sum(file))
        ):
            found[file.name] = "changed"
    return {name: found[name] for name in sorted(found) if ctx.workspace.admits(name)}


def _files(ctx: Context) -> Iterator[File]:
    return vet(ctx.workspace, choose(ctx, ctx.workspace.root).names)


def _sum(file: File) -> int | None:
    with suppress(OSError), open(file.real, "rb") as content:
        return zlib.crc32(content.read(_SUM_LIMIT))
    return None
