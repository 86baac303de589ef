"""`loom hook` with one server, which these tests share."""

import pytest

from support.history import checkpoint, rewind, sh
from support.home import move_into
from support.hooks import FILES, ClaudeCode, as_another_editor, from_another_process, hook_calls
from support.repos import commit, git, write
from support.wire import Wire


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield move_into(tmp_path_factory.mktemp("home"), monkeypatch)


@pytest.fixture(scope="module")
def repo(tmp_path_factory, home):
    repo = tmp_path_factory.mktemp("proj").resolve()
    git(repo, "init", "-q")
    commit(repo, FILES)
    write(repo, {".env": "KEY=secret\n"})
    return repo


@pytest.fixture(scope="module")
def server(repo):
    with Wire(repo) as server:
        yield server


@pytest.fixture
def editor(repo, server):
    """A new conversation. Its unfinished calls, claims and changes end with the test."""
    mark, editor = checkpoint(server), ClaudeCode(repo)
    yield editor
    editor.send("Stop")
    server.answer(server.begin("claim", action="release"))  # It fails if there is none.
    rewind(server, mark)


def test_secrets_are_refused_and_nothing_else_is(editor, repo, server, tmp_path):
    (repo / "plain").symlink_to(".env")
    for tool, arguments in [
        ("Read", {"file_path": str(repo / ".env")}),
        ("Read", {"file_path": "plain"}),
        ("Grep", {"pattern": "KEY", "path": ".env"}),
        ("Grep", {"pattern": "KEY", "glob": "**/.env*"}),
        ("Write", {"file_path": ".env"}),
        ("Bash", {"command": "ls && cat .env | head"}),
    ]:
        assert "deny rule" in editor.before(tool, **arguments)
    assert not editor.before("Grep", pattern="x", glob="*.py")
    assert not editor.before("Read", file_path=str(tmp_path / "elsewhere"))
    assert not editor.before("mcp__loom__file_read", file_path=".env")
    assert "loom_hook" not in str(server.ask("tools/list"))
    assert "error" in server.answer(server.begin("loom_hook", moment="start", conversation="x"))


def test_a_decision_comes_once_a_conversation_and_again_after_a_compaction(editor, repo, server):
    server.call("decision_log", node_type="decision", title="Keep x at one", files=["src/app.py"])
    assert "Keep x at one" in editor.told("SessionStart", source="startup")
    assert "Keep x at one" in editor.read(repo / "src/app.py")
    assert not editor.read(repo / "src/app.py")
    assert "Keep x at one" in ClaudeCode(repo).read("src/app.py")
    other = ClaudeCode(repo)
    assert not other.before("Bash", command="rg x src") and not other.after()
    assert not other.before("Bash", command="sed -n 1,9p src/app.py")
    assert "Keep x at one" in other.after()
    editor.send("SessionStart", source="resume")
    assert not editor.read("src/app.py")
    editor.send("SessionStart", source="compact")
    assert "Keep x at one" in editor.read("src/app.py")


def test_looms_own_reads_give_a_decision_again_after_the_editor_starts_afresh(editor, server):
    server.call("decision_log", node_type="decision", title="Keep x at one", files=["src/app.py"])
    assert "Keep x at one" in server.call("file_read", path="src/app.py")
    assert "Keep x at one" not in server.call("file_read", path="src/app.py")
    editor.send("SessionStart", source="clear")
    assert "Keep x at one" in server.call("file_read", path="src/app.py")


def test_a_write_that_breaks_the_syntax_is_told_so(editor, repo, server):
    assert not editor.before("Edit", file_path=str(repo / "src/app.py"))
    write(repo, {"src/app.py": "x = (\n"})
    assert "src/app.py parsed before this change" in editor.after()
    assert "Edit" in server.call("undo", action="list")


def test_a_claim_stops_every_editor_but_its_own(editor, server):
    server.call("claim", action="declare", paths=["src/**"], intent="Renaming")
    assert not editor.before("Write", file_path="src/new.py")
    assert "Renaming" in as_another_editor(editor, "Write", file_path="src/new.py")
    assert not as_another_editor(editor, "Write", file_path="README.md")


def test_the_briefing_has_a_claim_for_every_editor_but_its_own(editor, server):
    server.call("claim", action="declare", paths=["src/**"], intent="Renaming")
    assert "Renaming" not in editor.told("SessionStart")
    assert "Renaming" in from_another_process(editor.event("SessionStart"))


def test_a_worktree_is_its_own_project(editor, repo, server):
    git(repo, "worktree", "add", "-q", "trees/one")
    inside, calls = ClaudeCode(repo / "trees/one/src"), hook_calls(server)
    assert not inside.before("Bash", command="rm app.py")
    sh(inside.cwd, "rm app.py")
    assert "changed 1 file: src/app.py" in inside.after()
    assert "deny rule" in inside.before("Read", file_path=str(repo / ".env"))
    assert not inside.before("Read", file_path=str(repo / "README.md"))
    assert hook_calls(server) == calls


def test_edits_after_a_declined_command_are_not_put_down_to_it(editor, repo, server):
    assert not editor.before("Bash", command="make")
    write(repo, {"README.md": "by hand\n"})
    editor.send("Stop")
    assert "outside" in server.call("undo", action="list", limit=1)

    assert not editor.before("Bash", command="make again")
    write(repo, {"README.md": "by hand again\n"})
    assert not editor.before("Bash", command="ls")
    assert "job or outside `make again` README.md" in server.call("undo", action="list")


@pytest.mark.parametrize("follows_a_declined_one", [False, True])
def test_a_command_that_was_taken_for_a_job_lists_all_its_files(
    editor, repo, server, follows_a_declined_one
):
    if follows_a_declined_one:
        assert not editor.before("Bash", command="declined")
    assert not editor.before("Bash", command="build")
    build = editor.call
    assert not editor.before("Bash", command="ls") and not editor.after()  # As 20 s would do.
    write(repo, {"early.txt": "a\n"})
    checkpoint(server)
    write(repo, {"late.txt": "b\n"})
    said = editor.told("PostToolUse", **build)
    assert "changed 2 files: early.txt, late.txt" in said
    assert follows_a_declined_one or "this was recorded in parts" in said
