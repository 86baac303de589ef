"""`loom doctor`."""

import os
import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from loom.cli.doctor import editors, history, hooks, languages, local, server, upstreams
from loom.cli.doctor.findings import Finding, failure, ok, skipped
from loom.cli.parser import add_project
from loom.cli.progress import working
from loom.cli.terminal import printable
from loom.errors import SettingsError
from loom.project.settings.load import load
from loom.project.settings.places import find_root

_COLOURS = {"ok": 32, "warn": 33, "FAIL": 31, "skip": 2}


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace) -> int:
    counts: Counter[str] = Counter()
    for topic, check in _checks(options.project):
        with working(f"Checking {topic}"):
            try:
                findings = list(check())
            except (SettingsError, OSError) as error:
                findings = [failure(str(error))]
        for finding in findings:
            counts[finding.state] += 1
            _show(topic, finding)
    failed, warned = counts["FAIL"], counts["warn"]
    print(f"\n{failed} failure{'s' * (failed != 1)}, {warned} warning{'s' * (warned != 1)}.")
    return int(failed > 0)


def _checks(project: str | None) -> Iterator[tuple[str, Callable[[], Iterable[Finding]]]]:
    """Each topic and its check. A failure stops only the checks that depend on it."""
    root, repair = None, "This folder is not a project. Go to one, or pass --project DIR."
    try:
        root = find_root(project)
    except SettingsError as error:
        repair = str(error)
    yield "root", lambda: [ok(str(root)) if root else failure(repair)]
    try:
        loaded = load(root)
    except SettingsError as error:
        broken = failure(f"{error} Correct it, and run `loom doctor` again.")
        yield "settings", lambda: [broken]
        yield "git", partial(local.git, root)
        yield "editors", partial(editors.check, root, over_http=False)
        yield "server", lambda: [skipped("It cannot start, and the other checks need settings.")]
        return
    yield "settings", partial(local.settings, loaded)
    yield "trust", partial(local.trust, loaded)
    yield "git", partial(local.git, root)
    yield "sandbox", partial(local.sandbox, loaded.settings, root)
    yield "model", partial(local.model, loaded.settings)
    if root:
        yield "languages", partial(languages.check, root)
    yield "upstreams", partial(upstreams.check, loaded.settings, root)
    yield "editors", partial(editors.check, root, over_http=loaded.settings.mcp.transport == "http")
    yield "hooks", partial(hooks.check, root)
    yield "server", partial(server.check, loaded, root)
    if root:  # After the server, whose command has brought the history up to date.
        yield "history", partial(history.check, loaded.settings, root)


def _show(topic: str, finding: Finding) -> None:
    state, text = f"{finding.state:4}", printable(" ".join(finding.text.splitlines()))
    if sys.stdout.isatty():
        width = max(40, shutil.get_terminal_size().columns - 17)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        text = f"\n{'':17}".join(lines)
        if not os.environ.get("NO_COLOR"):
            state = f"\x1b[{_COLOURS[finding.state]}m{state}\x1b[0m"
    print(f"{state}  {topic:9}  {text}", flush=True)
