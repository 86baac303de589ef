"""What the history covers, what it does not and why, and what it takes up."""

import time
from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor.findings import Finding, ok, warning
from loom.project.settings.model import Settings
from loom.project.settings.places import state_folder
from loom_tools.history.summary import summary
from loom_tools.text.wording import counted


def check(settings: Settings, root: Path) -> Iterator[Finding]:
    found, limits = summary(state_folder(), root), settings.history
    stored = (
        f"{counted(found['changes'], 'change')} kept, in {mebibytes(found['bytes'])} "
        f"(at most {mebibytes(limits.max_size)} and {limits.max_days:g} days)."
    )
    if trouble := found.get("trouble"):
        yield warning(f"It cannot be read: {trouble}. If that lasts, run `loom history clear`.")
    elif settings.mcp.read_only:
        yield ok(f"Nothing is recorded while Loom is read-only. {stored}")
    elif not limits.enabled:
        yield ok(f"[history] enabled is false: only the file tools' writes are covered. {stored}")
    elif found["files"] is None:
        yield ok(f"No file is covered until Loom serves, or `loom checkpoint` runs. {stored}")
    else:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(found["whole_since"]))
        yield ok(f"{counted(found['files'], 'file')} covered, since {since}. {stored}")
        for gap in found["not_covered"]:
            names = ", ".join(gap["examples"])
            if more := gap["count"] - len(gap["examples"]):
                names = f"{names} and {more:,} more" if names else counted(more, "file")
            said = f"Not covered: {names} ({gap['why']})."
            is_full = "max_size" in gap["why"]
            yield warning(f"{said} Raise max_size under [history].") if is_full else ok(said)


def mebibytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MiB".replace(".0 ", " ")
