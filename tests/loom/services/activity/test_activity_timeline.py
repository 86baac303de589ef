"""Reading the record, by `Timeline` and by `loom log`."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import Server
from loom.cli import main
from loom.project.screen import DENIED, WITHHELD
from loom.services.activity.rows import Filter
from loom.services.activity.store import Store
from loom.services.activity.timeline import Timeline
from loom_tools import ToolError
from support.command import LOOM
from support.repos import write


def subjects(answer):
    return [row.subject for row in answer.rows]


@pytest.fixture
def log(project, capsys):
    def run(*words, code=0):
        assert main(["log", "--project", str(project), *words]) == code
        return capsys.readouterr()

    return run


def test_pages_miss_no_row_of_several_writers_even_at_one_moment(project, record):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: record(*(f"{n} {m}" for m in range(30))), range(8)))
    found, cursor = [], None
    while (page := Timeline(project).page(cursor=cursor, limit=7)).next:
        found, cursor = found + subjects(page), page.next
    found += subjects(page)
    assert sorted(found) == sorted(f"{n} {m}" for n in range(8) for m in range(30))


def test_an_update_has_only_what_changed(project, record):
    timeline = Timeline(project)
    version = timeline.page().version
    assert timeline.changed(version) is None
    record("first", {"subject": "slow", "key": "slow", "state": "running", "ended": None})
    update = timeline.changed(version)
    assert subjects(update) == ["slow", "first"]
    assert timeline.changed(update.version) is None
    record({"subject": "slow", "key": "slow", "state": "failed"})
    [ended] = timeline.changed(update.version).rows
    assert (ended.id, ended.state) == (update.rows[0].id, "failed")
    assert timeline.changed(update.version, Filter("running")).gone == [ended.id]
    assert timeline.changed("nonsense").reset
    Store(project).clear()
    assert timeline.changed(update.version).reset
    record("after")
    assert int(timeline.page().rows[0].id) > int(ended.id)


@pytest.mark.slow
def test_a_filter_finds_any_file_of_a_change_but_a_denied_one(project):
    with Server(project=project).start() as loom:
        loom.call("undo", action="checkpoint", name="before")
        version = Timeline(project).page().version
        write(project, {f"f{n:03}.txt": "x" for n in range(120)} | {"Été.txt": "x"})
        loom.call("undo", action="list")
    for word, name in ("F115", "f115.txt"), ("été", "Été.txt"):
        [row] = Timeline(project).page(Filter(word)).rows
        assert (row.tool, row.change.files[0], row.change.file_count) == ("outside edit", name, 121)
    assert Timeline(project).changed(version, Filter(kind="change")).rows[0].id == row.id
    write(project, {".loom.toml": '[workspace]\ndeny = ["f115.txt"]\n'})
    assert not Timeline(project).page(Filter("f115")).rows


DIFF = "diff --git a/{0} b/{0}\n+{1}\n"


@pytest.mark.parametrize(
    ("row", "subject", "output"),
    [
        ({"subject": "cat vault/a", "output": "gold"}, f"cat {DENIED}", WITHHELD),
        ({"subject": "cat a", "folder": "vault", "output": "gold"}, "cat a", WITHHELD),
        ({"subject": "cat 'vault/b c'", "output": "gold"}, f"cat '{DENIED}'", WITHHELD),
        ({"subject": "echo gold > vault/a"}, f"echo … {DENIED}", ""),
        ({"subject": "rg .", "output": "b:1\nvault/a:gold\nc:2"}, "rg .", f"b:1\n{WITHHELD}\nc:2"),
        (
            {"subject": "git diff", "output": DIFF.format("vault/a", "gold") + DIFF.format("b", 1)},
            "git diff",
            f"{WITHHELD}\n{DIFF.format('b', 1)}",
        ),
        (
            {"kind": "call", "subject": "vault/b c", "paths": ["vault/b c"], "reason": "gold"},
            DENIED,
            "",
        ),
    ],
)
def test_a_rule_added_later_hides_what_is_stored(project, record, row, subject, output):
    record(row)
    assert Timeline(project).page(Filter("gold")).rows
    write(project, {".loom.toml": '[workspace]\ndeny = ["/vault"]\n'})
    detail = Timeline(project).detail("1")
    assert (detail.row.subject, detail.output) == (subject, output)
    assert not Timeline(project).page(Filter("gold")).rows


def test_code_that_looks_like_a_denied_name_is_shown(project, record):
    record({"subject": "jq item.key", "output": "process.env.HOME is item.key"})
    assert Timeline(project).detail("1").output == "process.env.HOME is item.key"


def test_the_record_is_bounded_and_says_what_it_dropped(project, record):
    record({"subject": "old", "started": time.time() - 15 * 86_400})
    record(*map(str, range(150)), max_rows=100)
    page = Timeline(project).page(limit=1000)
    assert subjects(page) == list(map(str, range(149, 49, -1)))
    assert "dropped 51 older rows" in page.notices[0]
    record(*[{"output": "x" * 8000}] * 300, max_size=1_000_000)
    assert 700_000 < Store(project).path.stat().st_size <= 1_000_000


@pytest.mark.parametrize("id", ["7", "", "²", "9" * 30, "' OR 1"])
def test_an_unknown_id_is_not_found(project, record, id):
    record("one")
    with pytest.raises(ToolError, match="has no row"):
        Timeline(project).detail(id)


def test_the_log_is_readable_and_harmless(record, log):
    yesterday = time.time() - 86_400
    failure = {"state": "failed", "reason": "exit code 2", "output": "\x1b]0;title\x07no\rrule\n"}
    record({"subject": "ls", "started": yesterday, "ended": yesterday})
    record({"subject": "make \x1b[2J\nall", "tool": "shell", "client": "editor", **failure})
    lines = log().out.splitlines()
    assert lines[:2] == [
        time.strftime(form, time.localtime(yesterday))
        for form in ("%A %Y-%m-%d", "%H:%M:%S  command  ls  [1]")
    ]
    assert [lines[4], *(line[10:] for line in lines[5:])] == [
        "-- editor",
        r"shell  make \x1b[2J all  [2]",
        "failed: exit code 2",
        r"│ \x1b]0;title\x07no\rrule",
    ]
    assert "\x1b" not in log("2").out
    for words in ["--failed"], ["-n", "1"], ["--since", "2h"], ["RULE", "make"], ["--grep", "2"]:
        assert [json.loads(line)["id"] for line in log("--json", *words).out.splitlines()] == ["2"]
    assert "has no row" in log("3", code=1).err
    with pytest.raises(SystemExit):
        log("--clear", "--failed")
    log("--clear", "--yes")
    assert "was cleared" in (after := log()).err and not after.out


@pytest.mark.slow
def test_follow_shows_a_row_when_it_begins_and_when_it_ends(project, record):
    record("first")
    command = [LOOM, "log", "--follow", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["subject"] == "first"
            for fields in {"state": "running", "ended": None}, {"state": "failed"}:
                record({"key": "slow", **fields})
                row = json.loads(process.stdout.readline())
                assert (row["id"], row["state"]) == ("2", fields["state"])
        finally:
            process.terminate()
