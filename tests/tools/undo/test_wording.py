"""What the tool says of a change, and whether its advice works."""

import json
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest

from loom import Server, ToolError
from loom_tools.undo.permission import Permission
from loom_tools.undo.rewinding import rewind
from support.command import LOOM
from support.repos import write


@pytest.fixture
def loom(project):
    with Server(project=project).start() as running:
        yield running


def id_in(text):
    return re.findall(r"\[loom\] change: (\w+)", text)[-1]


def calls_in(text):
    return [json.loads(call) for call in re.findall(r"undo (\{.*?\})", text)]


def test_the_pages_of_a_diff_hold_all_of_its_text(one):
    lines = [f"line {n} {'x' * 300}" for n in range(200)] + ["y" * 50_000, "end"]
    change = one.change({"big": "\n".join([*lines, ""]), "small": "1\n"})
    seen, call = [], {"action": "list", "change": change}
    while call:
        *page, note = one.call(**call).splitlines()
        assert note.startswith(f"[loom] lines {len(seen) + 1}-{len(seen) + len(page)}")
        seen += page
        call = next(iter(calls_in(note)), None)
    whole = "\n".join(seen).replace("\n…", "").splitlines()
    assert whole[1:3] == ["created big +202 -0", "@@ -0,0 +1,202 @@"]
    assert whole[3:] == [f"+{x}" for x in lines] + ["created small +1 -0", "@@ -0,0 +1,1 @@", "+1"]
    with pytest.raises(ToolError, match=f"has {len(seen)} lines"):
        one.call("list", change=change, offset=len(seen) + 1)


def test_a_commands_diff_shows_each_thing_as_what_it_is(loom, project):
    files = {f"src/{name}": "" for name in ("__init__.py", "a/__init__.py")} | {"src/a/m": "m\n"}
    write(project, files | {"old": "o\n", "run": "r\n", ".env": "hunter2\n", "build/o": "b"})
    write(project, {".gitignore": "build\n", "edit": "-- a\nb\n"})
    (project / "run").chmod(0o644)
    command = "mv src lib; mv old new; chmod 755 run; ln -s run l; mkdir e; printf '\\0' > bin"
    change = id_in(loom.call("shell", command=f"{command}; rm -r .env build; echo b > edit"))
    text = loom.call("undo", action="list", change=change)
    assert text.splitlines()[1:] == [
        "not covered build",
        "not shown: 1 denied file",
        "created bin",
        "bin is binary: 0 bytes before, 1 after",
        "created e/ (folder)",
        "changed edit +0 -1",
        "@@ -1,2 +1,1 @@",
        "--- a",
        " b",
        "created l (link to run)",
        "renamed old → new",
        "changed run (mode 644 becomes 755)",
        "renamed src/ → lib/ (3 files)",
    ]


def test_a_secret_that_is_renamed_stays_out_of_the_diff(session, project):
    one = session(project)
    one.change({"secret": "hunter2\n"})
    change = one.change({"secret": None, "plain": "hunter2\n"})
    text = session(project, deny="secret$").call("list", change=change)
    assert text.splitlines()[1:] == ["renamed a denied file → plain"]


def test_a_row_counts_the_files_that_it_does_not_look_at(loom):
    loom.call("shell", command="mkdir d; cd d; touch $(seq 1000 1499)")
    assert "d/1000, d/1001, d/1002, 497 more" in loom.call("undo", action="list")
    text = loom.call("undo", action="rewind")
    assert ": 500 files: d/1000, " in text.splitlines()[0]
    assert len(text) < 3000


@pytest.mark.parametrize(
    ("name", "loss", "named"),
    [
        ("f", "rm f", True),
        ("f", "echo other > f", False),
        ("build/f", "rm build/f", False),
        ("build/old", "echo other > build/old", True),
    ],
)
def test_the_advice_of_a_redo_gets_a_lost_write_back(loom, project, name, loss, named):
    write(project, {".gitignore": "build\n", "build/old": "old\n"})
    change = id_in(loom.call("file_write", path=name, content="mine\n"))
    loom.call("shell", command=f"{loss}; echo kept > g")
    with pytest.raises(ToolError, match=r"been (deleted|changed) since") as refusal:
        loom.call("undo", action="redo", **({"change": change} if named else {}))
    for call in calls_in(str(refusal.value)):
        loom.call("undo", **call)
    assert [(project / each).read_text() for each in (name, "g")] == ["mine\n", "kept\n"]


def test_a_stale_write_shows_a_few_lines_of_the_conflict(loom, project):
    loom.call("file_write", path="f", content="a line of text\n" * 500)
    (project / "f").write_text("another line\n" * 500)
    with pytest.raises(ToolError, match="stale") as refusal:
        loom.call("file_write", path="f", content="x")
    assert len(str(refusal.value)) < 500


def test_the_advice_of_a_refused_undo_can_be_copied_by_a_model_and_by_a_user(loom, project):
    change = id_in(loom.call("file_write", path="a b", content="1\n"))
    other = id_in(loom.call("shell", command="echo 2 > 'a b'; echo kept > g"))
    with pytest.raises(ToolError, match="a b has changed since") as refusal:
        loom.call("undo")
    assert re.search(rf"latest change is {other} \(.* shell `echo 2", str(refusal.value))
    assert calls_in(str(refusal.value)) == [{"action": "rewind", "to": change, "paths": ["a b"]}]
    said = subprocess.run([LOOM, "undo"], cwd=project, capture_output=True, text=True)
    [advice] = re.findall(r"`loom (.*?)`", said.stdout + said.stderr)
    subprocess.run([LOOM, *shlex.split(advice)], cwd=project, stdin=subprocess.DEVNULL, check=True)
    assert [path.name for path in project.iterdir()] == ["g"]


def test_a_command_counts_a_renamed_file_once_as_its_diff_does(loom, project):
    write(project, {"a": "1", "d/empty": "", "blank": ""})
    said = loom.call("shell", command="mv a b; mv d e; rm blank; touch new")
    assert "changed 4 files: a → b, blank, d/empty → e/empty, new\n" in said
    assert ": 4 files\n" in loom.call("undo", action="list", change=id_in(said))


def test_a_rewind_does_not_pass_off_a_path_that_it_cannot_see_as_unchanged(loom, project):
    write(project, {".gitignore": "build\n", "build/o": "1", "same": "1"})
    loom.call("shell", command="echo 2 > build/o; echo 2 > f")
    said = loom.call("undo", action="rewind", paths=["build/o", "typo", "same"])
    assert said.startswith("No file can be restored")
    assert "does not cover it: build/o\n" in said and said.endswith("then or now: typo")


def test_a_rewind_names_the_writes_that_the_database_has_yet_to_take_in(one, project):
    change = one.change({"f": "1"})
    done = rewind(one.workspace, change, [], Permission(), dry_run=False)
    assert [paths for paths in done.left.values() if paths] == [[str(project / "f")]]


def test_a_bare_undo_says_when_it_takes_back_a_rewind(loom, project):
    write(project, {"f": "rescued"})
    loom.call("shell", command="rm f")
    loom.call("undo", action="rewind")
    [call] = calls_in(loom.call("undo").partition("takes back a rewind")[2])
    loom.call("undo", **call)
    assert (project / "f").read_text() == "rescued"


def test_a_page_of_a_diff_reads_no_file_beyond_it(loom, project, home):
    change = id_in(loom.call("shell", command="seq 20000 > a; echo z > z"))
    [path] = home.rglob("history/*.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE contents SET zlib = '' WHERE length(zlib) < 100")
    assert "not covered" not in loom.call("undo", action="list", change=change)
    last = loom.call("undo", action="list", change=change, offset=20003)
    assert last.startswith("+20000\nnot covered z (its stored content is damaged)\n")
