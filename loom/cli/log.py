"""`loom log`."""

import json
import re
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import get_args

from loom.cli.by_user import declined
from loom.cli.log_lines import Listing, detail_lines, diff_lines
from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.project.settings.places import require_root
from loom.services.activity.entry import Kind
from loom.services.activity.rows import Filter, Row
from loom.services.activity.store import Store
from loom.services.activity.timeline import UPDATE_LIMIT, Timeline
from loom_tools import ToolError

_ROWS = 30
_POLL_SECONDS = 0.25
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_ID = re.compile(r"[0-9]{1,15}|[0-9a-f]{17}")
_CLAIM_SECONDS = 1.5
"""How long `--follow` lets a change wait for the row of the call that made it."""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", metavar="ID|TEXT", nargs="*", help="one row to show whole, or words to look for"
    )
    parser.add_argument(
        "-n",
        "--limit",
        type=_count,
        metavar="N",
        help=f"the latest N rows (default: {_ROWS}, or all with --since)",
    )
    parser.add_argument("-f", "--follow", action="store_true", help="go on showing new rows")
    parser.add_argument("--failed", action="store_true", help="only failures and refusals")
    parser.add_argument("--grep", metavar="TEXT", help="words to look for, even if they are an ID")
    parser.add_argument("--kind", choices=get_args(Kind), help="only this kind of row")
    parser.add_argument("--server", metavar="PID", help="only this server's rows")
    parser.add_argument(
        "--since", type=_moment, metavar="WHEN", help="such as 10m, 2d, 14:30 or 2026-05-01"
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument("--clear", action="store_true", help="remove this project's record")
    parser.add_argument("--yes", "-y", action="store_true", help="clear without asking")
    add_project(parser)


def run(options: Namespace) -> int:
    root, words = require_root(options.project), options.words
    text = " ".join(filter(None, [*words, options.grep]))
    wanted = Filter(
        text, options.kind or "", options.failed, options.server or "", options.since or 0
    )
    if options.clear:
        if any(wanted) or options.limit or options.follow:
            options.parser.error("--clear removes every row, so it takes no ID or filter")
        return _clear(root, options.yes)
    try:
        if len(words) == 1 and _ID.fullmatch(words[0]):
            _show_one(Timeline(root), words[0], options.json)
        else:
            _show_many(root, wanted, options)
    except ToolError as error:
        warn(error.message)
        return 1
    return 0


def _show_one(timeline: Timeline, id: str, as_json: bool) -> None:
    detail = timeline.detail(id)
    diff = diff_lines(timeline.rules, detail.row)
    if as_json:
        print(json.dumps(detail.data() | {"diff": "\n".join(diff)}))
        return
    say(*detail_lines(detail, timeline.rules.root))
    for number, line in enumerate(diff):
        say(*([line] if number else ["", line]))


def _show_many(root: Path, wanted: Filter, options: Namespace) -> None:
    """Oldest first, so that the latest is beside the prompt. Only rows go to standard output."""
    limit = options.limit or (sys.maxsize - 1 if options.since else _ROWS)
    page, listing = Timeline(root).page(wanted, limit=limit), Listing()

    def show(row: Row) -> None:
        if options.json:
            print(json.dumps(row.data()))
        else:
            say(*listing.lines(row))

    for notice in page.notices:
        warn(notice)
    if page.next and not options.limit:
        warn(f"These are the latest {limit} rows. -n or --since shows earlier ones.")
    if not page.rows and not options.follow:
        warn("No row matches." if any(wanted) else "Nothing has been recorded in this project.")
    for row in reversed(page.rows):
        show(row)
    if options.follow:
        _follow(root, wanted, page.rows, page.version, page.notices, show)


def _follow(
    root: Path,
    wanted: Filter,
    rows: list[Row],
    version: str,
    notices: list[str],
    show: Callable[[Row], None],
) -> None:
    """A row that takes a while is shown when it begins, and again when it has ended."""
    shown, told = {row.id: row.state for row in rows}, set(map(_topic, notices))
    since = rows[-1].time if rows else 0
    waiting: dict[str, tuple[Row, float]] = {}
    for _ in _ticks():
        timeline = Timeline(root)
        if update := timeline.changed(version, wanted):
            rows, version = update.rows, update.version
            if update.reset:
                page = timeline.page(wanted._replace(since=since), limit=100 * UPDATE_LIMIT)
                rows, version = page.rows, page.version
            for notice in update.notices:
                if _topic(notice) not in told:
                    told.add(_topic(notice))
                    warn(notice)
            for id in update.gone:
                waiting.pop(id, None)
            for row in reversed(rows):
                if shown.get(row.id, "" if row.time >= since else "old") not in (row.state, "old"):
                    wait = _CLAIM_SECONDS if row.kind in ("change", "checkpoint") else 0
                    waiting[row.id] = row, time.monotonic() + wait
        for row, due in list(waiting.values()):
            if due <= time.monotonic():
                del waiting[row.id]
                shown[row.id] = row.state
                show(row)


def _ticks() -> Iterator[None]:
    while True:
        sys.stdout.flush()
        time.sleep(_POLL_SECONDS)
        yield


def _topic(notice: str) -> str:
    """A notice whose figures go on changing is given once."""
    return re.sub(r"[\d,]", "", notice)


def _clear(root: Path, is_sure: bool) -> int:
    if not is_sure and declined(f"Remove the record of what was done in {root}?"):
        print("Nothing was removed.")
        return 1
    Store(root).clear()
    print("The record is cleared. Changes still show, until `loom history clear` removes them.")
    return 0


def _count(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,9}", text) and int(text)):
        raise ArgumentTypeError(f"must be a number from 1 to 999999999, not {text!r}")
    return int(text)


def _moment(text: str) -> float:
    """A time of day that has not come yet is yesterday's."""
    now = time.time()
    if ago := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", text):
        return max(1, now - float(ago[1]) * _UNITS[ago[2]])
    try:
        if re.fullmatch(r"[0-9]{1,2}(:[0-9]{2}){1,2}", text):
            clock = text if text[2] == ":" else f"0{text}"
            today = datetime.fromisoformat(f"{time.strftime('%Y-%m-%d')} {clock}").timestamp()
            return today if today <= now else today - _UNITS["d"]
        return max(1, datetime.fromisoformat(text).timestamp())
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"must be a time ago such as 10m or 2d, a time such as 14:30, or a date such as "
            f"2026-05-01, not {text!r}"
        ) from None
