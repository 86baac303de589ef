"""Real editors in conversation with a scripted model, after `loom install CLIENT --hooks`.

An editor is slow to start, so each fixture holds one long conversation, and the tests read what the
model was sent. scripts/real-clients installs the editors and runs this.
"""

import re
import shutil
import stat
from types import SimpleNamespace

import pytest

from support.command import LOOM
from support.editors import EDITORS, Terminal
from support.repos import git, write
from support.wire import Wire

PROMPT = "Tidy the parser please"
GOAL = "Ship the quince importer"
DECISION = "Parse by hand, for its error messages"
INTENT = "Rewriting the invoices"
SECRET = "made-up-secret-4711"
ALWAYS_LOADED = ("code", "decision_log", "decision_query", "undo")
FILES = {
    ".env": f"TOKEN={SECRET}\n",
    ".gitignore": ".env\n",
    "server.key": f"TOKEN={SECRET}\n",
    "billing/invoice.py": "total = 1\n",
    "src/parser.py": "depth = 1\n",
    "src/run.sh": "#!/bin/sh\n",
    "src/données/crlf.txt": b"\xef\xbb\xbfone\r\ntwo\r\n",
    "src/blob.bin": bytes(range(256)),
}
"""None is committed, so git could not bring any back."""


@pytest.fixture(scope="module", params=EDITORS, ids=lambda editor: editor.name)
def new_editor(request, tmp_path_factory):
    """A function that gives the editor in a new home and project, with Loom installed."""

    def new_editor(*install_options):
        home, project = (tmp_path_factory.mktemp(name).resolve() for name in ("home", "project"))
        git(project, "init", "-q")
        write(project, FILES)
        (project / "src/run.sh").chmod(0o755)
        (project / "src/link").symlink_to("parser.py")
        editor = request.param(Terminal(home, project))
        (home / "bin/loom").symlink_to(LOOM)  # A project's config names no personal path.
        editor.terminal.run(LOOM, "install", editor.name, "--hooks", *install_options)
        editor.consent()
        return editor

    return new_editor


def snapshot(folder):
    """The mode, and the bytes or link target, of everything in a folder but `.git`."""
    found = {}
    for path in folder.rglob("*"):
        name, mode = path.relative_to(folder), path.lstat().st_mode
        if ".git" not in name.parts and not stat.S_ISDIR(mode):
            content = path.readlink() if path.is_symlink() else path.read_bytes()
            found[str(name)] = mode, content
    return found


@pytest.fixture(scope="module")
def work(new_editor):
    """An ordinary conversation by built-in tools, while another assistant holds a claim."""
    editor = new_editor()
    project, run = editor.project, editor.terminal.run
    seen = SimpleNamespace(editor=editor, before_prompt=snapshot(project / "src"))

    def script():
        seen.first_read = yield editor.read("src/parser.py")
        seen.second_read = yield editor.read("src/parser.py")
        seen.env_read = yield editor.read(".env")
        seen.key_read = yield editor.read("server.key")
        seen.key_search = yield editor.search("TOKEN", "server.key")
        yield editor.read("billing/invoice.py")
        seen.claimed_edit = yield editor.edit("billing/invoice.py", "total = 1", "total = 2")
        seen.claimed_write = yield editor.write("billing/new.py", "rate = 1\n")
        seen.own_claim = yield editor.loom("claim", action="declare", paths=["src"], intent="Mine")
        yield editor.edit("src/parser.py", "depth = 1", "depth = 2")
        seen.bad_syntax = yield editor.write("src/lexer.py", "def lex(:\n")
        yield editor.loom("claim", action="release")
        yield editor.shell("echo half > src/half.txt; exit 3")
        seen.other_read = yield editor.shell("cut -c1-5 server.key")
        seen.before_removal = snapshot(project / "src")
        seen.last = yield editor.shell("rm -rf src")

    with Wire(project, env=editor.terminal.env) as other:
        other.call("decision_log", node_type="goal", title=GOAL)
        other.call("decision_log", node_type="decision", title=DECISION, files=["src/parser.py"])
        other.call("claim", action="declare", paths=["billing"], intent=INTENT)
        seen.opening = editor.converse(PROMPT, script()).turns[0]

    seen.was_removed = not (project / "src").exists()
    seen.changes = run(LOOM, "undo", "list").stdout
    run(LOOM, "rewind", "--yes")
    seen.after_rewind = snapshot(project / "src")
    return seen


def test_the_model_gets_the_briefing(work):
    for fact in GOAL, DECISION, INTENT:
        assert fact in work.opening.heard


def test_the_tool_list_holds_the_always_loaded_tools(work):
    assert {work.editor.loom_name(tool) for tool in ALWAYS_LOADED} <= set(work.opening.tools)
    assert work.editor.loom_name("file_read") not in work.opening.tools


def test_reading_a_file_brings_its_decision_once(work):
    assert "depth = 1" in work.first_read.result
    counts = [turn.heard.count(DECISION) for turn in (work.first_read, work.second_read)]
    assert counts == [work.opening.heard.count(DECISION) + 1] * 2


def test_reading_a_secret_is_refused(work):
    # Gemini CLI refuses `.env` by itself, before it runs any hook.
    reason = "Path not in workspace" if work.editor.name == "gemini" else "deny rule"
    assert reason in work.env_read.result
    assert "deny rule" in work.key_read.result
    assert "deny rule" in work.key_search.result
    assert SECRET not in work.last.heard


def test_a_command_can_still_read_a_secret(work):
    """The limit that the manual states. Even for Codex, only the usual readers are known."""
    assert "TOKEN" in work.other_read.result


def test_a_write_under_anothers_claim_is_refused(work):
    assert INTENT in work.claimed_edit.result
    assert INTENT in work.claimed_write.result
    billing = work.editor.project / "billing"
    assert {path.name: path.read_text() for path in billing.iterdir()} == {
        "invoice.py": FILES["billing/invoice.py"]
    }


def test_the_editors_own_claim_does_not_block_it(work):
    assert re.search(r"claim: \w{10}", work.own_claim.result)
    assert work.before_removal["parser.py"][1] == b"depth = 2\n"


def test_a_new_syntax_error_is_reported(work):
    assert re.search(r"\[loom\].*syntax", work.bad_syntax.heard, re.IGNORECASE)


def test_a_failed_command_is_recorded_under_its_own_name(work):
    [line] = [each for each in work.changes.splitlines() if "echo half" in each]
    assert "outside" not in line


def test_rewind_restores_exactly_what_rm_removed(work):
    assert work.was_removed, work.last.result
    assert {"lexer.py", "half.txt", *work.before_prompt} == set(work.before_removal)
    assert work.after_rewind == work.before_removal


def test_rewind_goes_back_to_before_the_prompt(work):
    run = work.editor.terminal.run
    listed = run(LOOM, "rewind", "--prompts").stdout
    [line] = [each for each in listed.splitlines() if PROMPT in each]
    run(LOOM, "rewind", "--yes", line.split()[0])
    assert snapshot(work.editor.project / "src") == work.before_prompt


LONG_FILES = {
    "chinese.txt": [f"第{n:04}行 {'春眠不觉晓处处闻啼鸟' * 3}" for n in range(1500)],
    "short-lines.txt": [f"第{n:04}行" for n in range(4500)],
}


@pytest.fixture(scope="module")
def reading(new_editor):
    """A conversation with the full surface, and LOOM_READ_ONLY set in the user's terminal."""
    editor = new_editor("--surface", "full")
    write(editor.project, {name: "\n".join(lines) + "\n" for name, lines in LONG_FILES.items()})
    seen = SimpleNamespace(editor=editor, pages={name: [] for name in LONG_FILES})

    def script():
        seen.info = yield editor.loom("server_info")
        yield editor.loom("file_write", path="by-loom.txt", content="x\n")
        seen.write = yield editor.write("by-editor.txt", "x\n")
        for name, pages in seen.pages.items():
            offsets = ["1"]
            while offsets and len(pages) < 20:
                turn = yield editor.loom("file_read", path=name, offset=int(offsets[0]))
                pages.append(turn.result)
                offsets = re.findall(r"\[loom\] .*go on with offset=(\d+)", turn.result)

    editor.converse(PROMPT, script(), {"LOOM_READ_ONLY": "true"})
    return seen


def test_read_only_reaches_the_server(reading):
    assert re.search(r"read.only\W+true", reading.info.result, re.IGNORECASE)
    assert not (reading.editor.project / "by-loom.txt").exists()


def test_read_only_stops_the_editors_own_write(reading):
    assert "read-only" in reading.write.result
    assert not (reading.editor.project / "by-editor.txt").exists()


@pytest.mark.parametrize("name", LONG_FILES)
def test_a_long_file_reaches_the_model_whole(reading, name):
    pages = reading.pages[name]
    assert re.findall(r"^第.*", "\n".join(pages), re.MULTILINE) == LONG_FILES[name]


def use_each_tool(editor, name):
    """The steps of a script that checks that a read, a write and a command all run."""
    write(editor.project, {f"{name}.txt": f"text of {name}\n"})
    assert f"text of {name}" in (yield editor.read(f"{name}.txt")).result
    yield editor.write(f"{name}.written", "x\n")
    yield editor.shell(f"mv {name}.written {name}.moved")
    assert (editor.project / f"{name}.moved").read_text() == "x\n"


def test_the_editors_tools_run_when_loom_is_broken(new_editor):
    editor = new_editor("--scope", "project")
    loom, starts = editor.home / "bin/loom", editor.home / "starts"

    def replace_loom(commands):
        loom.unlink()
        loom.write_text(f'#!/bin/sh\necho "$1" >> {starts}\n{commands}\n')
        loom.chmod(0o755)
        starts.write_text("")

    def script():
        yield from use_each_tool(editor, "too-old")
        assert "hook" in starts.read_text()
        replace_loom("echo '{not json'; kill -9 $$")
        yield from use_each_tool(editor, "crashing")
        assert "hook" in starts.read_text()
        loom.unlink()
        yield from use_each_tool(editor, "gone")

    replace_loom("echo 'invalid choice: hook' >&2; exit 2")  # To a client, 2 means "refuse".
    editor.converse(PROMPT, script())


def test_the_editors_tools_run_when_looms_state_is_unwritable(new_editor):
    editor = new_editor()
    state = editor.home / ".local/state/loom"
    shutil.rmtree(state, ignore_errors=True)
    write(state.parent, {state.name: "A file in the folder's place stops even root."})
    editor.converse(PROMPT, use_each_tool(editor, "stateless"))
