"""The errors that a write introduced, from a real ty."""

import json
import logging
import shutil
import subprocess
import threading

import psutil
import pytest

from loom import Server
from loom.cli import main
from loom.cli.hook_alone import answer_alone
from loom.services.hooks.clients import Received
from loom.services.languages import diagnostics
from loom.services.languages.service import Languages
from support.home import move_into
from support.hooks import ClaudeCode
from support.languages import write_files
from support.waiting import until
from support.wire import Wire

pytestmark = pytest.mark.slow

LIBRARY = "def greet(name: str) -> str:\n    return name\n"
CALLER = "from {0}.library import greet\n\ngreet('Zoë')\n"
NEW_PARAMETER = {"old_string": "name: str", "new_string": "name: str, loud: bool"}
STILL_CHECKING = "still checking for new errors; a later result will have them"


def said(result):
    """The notes, but for those that every write has."""
    notes = [line[7:] for line in result.splitlines() if line.startswith("[loom] ")]
    return [note for note in notes if not note.startswith(("change: ", "dry run: "))]


def places(result):
    return [note.partition(": error: ")[0] for note in said(result)]


def fill(folder):
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "library.py").write_text(LIBRARY)
    (folder / "caller.py").write_text(CALLER.format(folder.name), encoding="utf-8")
    return folder


def configure(home, text):
    (home / ".config/loom").mkdir(parents=True)
    (home / ".config/loom/config.toml").write_text(text)


@pytest.fixture(autouse=True)
def checking(home, monkeypatch):
    """On, and with a wait that a loaded machine cannot outlast."""
    monkeypatch.delenv("LOOM_DIAGNOSTICS")
    monkeypatch.setattr(diagnostics, "WAIT_SECONDS", 60)


class TestWithOneServer:
    """Each test has a package of its own, among the errors that the others left."""

    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, tmp_path_factory):
        root = tmp_path_factory.mktemp("project").resolve()
        with pytest.MonkeyPatch.context() as patch:
            move_into(tmp_path_factory.mktemp("home"), patch)
            patch.delenv("LOOM_DIAGNOSTICS")
            with Server(project=root).start() as running:
                yield running, root

    @pytest.fixture
    def loom(self, shared):
        return shared[0]

    @pytest.fixture
    def package(self, shared):
        return fill(shared[1] / f"p{len(list(shared[1].iterdir()))}")

    @pytest.fixture
    def edit(self, loom, package):
        def edit(name, old_string, new_string, **more):
            strings = {"old_string": old_string, "new_string": new_string}
            return loom.call("file_edit", path=str(package / name), **strings, **more)

        return edit

    @pytest.fixture
    def held(self, monkeypatch):
        """No question reaches ty until this event is set."""
        released, ask = threading.Event(), Languages.ask

        def held_back(service, path, *rest):
            if path.endswith(".py"):
                released.wait()
            return ask(service, path, *rest)

        monkeypatch.setattr(Languages, "ask", held_back)
        monkeypatch.setattr(diagnostics, "WAIT_SECONDS", 0.01)
        yield released
        released.set()

    def test_a_changed_signature_reports_the_broken_caller_in_another_file(self, edit, package):
        [note] = said(edit("library.py", **NEW_PARAMETER))
        assert note.startswith(f"new: {package.name}/caller.py:3: error: ") and "`loud`" in note
        assert not said(edit("caller.py", "')", "', True)"))

    @pytest.mark.parametrize("end, encoding", [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
    def test_old_errors_are_not_new_wherever_they_move(self, edit, package, end, encoding):
        text = "first_typo\n# é 😀\nx = 1\nsecond_typo\n"
        (package / "old.py").write_text(text, encoding=encoding, newline=end)
        assert not said(edit("old.py", "x = 1", "x = 2"))
        assert not said(edit("old.py", "first_typo", "\n\nif True:\n    first_typo"))
        assert places(edit("old.py", "x = 2", "second_typo\nx = 2")) == [
            f"new: {package.name}/old.py:6"
        ]

    def test_one_typo_in_place_of_another_is_new(self, edit, package):
        (package / "old.py").write_text("''.uper()\n")
        assert places(edit("old.py", "uper", "uppr")) == [f"new: {package.name}/old.py:1"]

    def test_an_old_error_that_a_rename_rewords_is_not_new(self, edit, package):
        (package / "old.py").write_text("class Cat: ...\n\nCat().bark()\n")
        assert said(edit("old.py", "Cat", "Lynx", replace_all=True)) == ["2 replacements"]

    def test_an_error_that_a_changed_type_mends_does_not_hide_one_that_it_makes(
        self, edit, package
    ):
        calls = "def run(text: str, count: int):\n    greet(text)\n    greet(count)\n"
        (package / "caller.py").write_text(f"from .library import greet\n{calls}")
        (package / "library.py").write_text("def greet(name: str): ...\n")
        assert places(edit("library.py", "str", "int")) == [f"new: {package.name}/caller.py:3"]

    def test_what_broke_outside_is_not_laid_to_the_next_edit(self, edit, package):
        assert not said(edit("library.py", "return name", "return name * 2"))
        (package / "caller.py").write_text("typo\n")
        assert not said(edit("library.py", "* 2", "* 3"))

    def test_a_new_file_with_many_errors_gets_ten_lines(self, loom, package):
        content = "".join(f"typo{number}\n" for number in range(25))
        result = loom.call("file_write", path=str(package / "new.py"), content=content)
        *listed, rest = places(result)
        assert listed == [f"new: {package.name}/new.py:{line}" for line in range(1, 10)]
        assert rest.startswith("and 16 more new errors")

    def test_a_dry_run_says_what_would_break_and_leaves_no_trace(self, edit, package):
        expected = f"new: {package.name}/caller.py:3"
        assert places(edit("library.py", **NEW_PARAMETER, dry_run=True)) == [f"would be {expected}"]
        assert not said(edit("caller.py", "Zoë", "Ann"))
        assert places(edit("library.py", **NEW_PARAMETER)) == [expected]

    def test_a_delete_reports_the_imports_that_it_broke(self, loom, package):
        plan = [{"op": "file.delete", "path": str(package / "library.py")}]
        [note] = said(loom.call("execute_plan", operations=plan, dry_run=True))
        assert note.startswith("not checked for new errors: a dry run")
        result = loom.call("execute_plan", operations=plan)
        assert places(result) == [f"new: {package.name}/caller.py:1"]

    def test_a_delete_is_judged_even_if_the_server_saw_nothing_before_it(
        self, loom, package, monkeypatch
    ):
        monkeypatch.setattr(diagnostics.Diagnostics, "_before_removal", lambda *_: None)
        plan = [{"op": "file.delete", "path": str(package / "library.py")}]
        result = loom.call("execute_plan", operations=plan)
        assert places(result) == [f"new: {package.name}/caller.py:1"]

    def test_a_renamed_file_keeps_its_old_errors_and_those_of_its_users(self, loom, package):
        (package / "library.py").write_text(f"{LIBRARY}typo\n")
        (package / "caller.py").write_text("from .library import greet\n\ngreet(1)\n")
        plan = [
            {"op": "file.rename", "path": f"{package}/library.py", "to": f"{package}/words.py"},
            {"op": "replace", "path": f"{package}/caller.py", "old": "library", "new": "words"},
        ]
        assert not said(loom.call("execute_plan", operations=plan))

    def test_late_errors_go_on_one_later_result(self, loom, edit, package, held):
        assert said(edit("library.py", **NEW_PARAMETER)) == [STILL_CHECKING]
        assert said(edit("library.py", "return name", "return typo")) == [STILL_CHECKING]
        held.set()
        read = {"path": str(package / "caller.py")}
        label = f"new since the change to {package.name}/library.py: {package.name}"
        assert until(lambda: places(loom.call("file_read", **read)), 60) == [
            f"{label}/library.py:2",
            f"{label}/caller.py:3",
        ]
        assert not said(loom.call("file_read", **read))

    def test_a_late_check_that_finds_nothing_says_so(self, loom, edit, package, held):
        assert said(edit("caller.py", "Zoë", "Ann")) == [STILL_CHECKING]
        held.set()
        assert until(lambda: said(loom.call("file_read", path=f"{package}/caller.py")), 60) == [
            f"checked the earlier change to {package.name}/caller.py: no new errors"
        ]

    def test_a_slow_server_does_not_hold_up_another_language(
        self, loom, edit, package, held, monkeypatch
    ):
        assert said(edit("caller.py", "Zoë", "Ann")) == [STILL_CHECKING]
        monkeypatch.setattr(diagnostics, "WAIT_SECONDS", 60)
        [note] = said(loom.call("file_write", path=str(package / "a.rs"), content="\n"))
        assert note.startswith("changes in rust are not checked")  # It is missing or untrusted.
        held.set()
        until(lambda: said(loom.call("file_read", path=f"{package}/caller.py")), 60)

    def test_a_killed_server_costs_no_report(self, edit, package):
        assert not said(edit("caller.py", "Zoë", "Ann"))
        started = psutil.Process().children(recursive=True)
        named = (each for each in psutil.process_iter(["name"]) if each.info["name"] == "ty")
        [server] = [each for each in named if each in started]
        server.kill()
        assert places(edit("library.py", **NEW_PARAMETER)) == [f"new: {package.name}/caller.py:3"]

    def test_a_file_with_no_language_server_gets_no_note(self, loom, package):
        assert not said(loom.call("file_write", path=str(package / "notes.md"), content="typo\n"))


def test_a_denied_file_is_never_reported(home, project):
    configure(home, '[workspace]\ndeny = ["secret.py"]\n')
    package = fill(project / "app")
    shutil.copy(package / "caller.py", package / "secret.py")
    with Server(project=project).start() as loom:
        result = loom.call("file_edit", path="app/library.py", **NEW_PARAMETER)
    assert places(result) == ["new: app/caller.py:3"]


def test_a_file_that_the_server_excludes_is_named_once(project):
    (project / "ty.toml").write_text('[src]\nexclude = ["made.py"]\n')
    with Server(project=project).start() as loom:
        assert said(loom.call("file_write", path="made.py", content="typo\n")) == [
            "changes in made.py are not checked for errors: ty's settings exclude it"
        ]
        assert not said(loom.call("file_write", path="made.py", content="typo\n\n"))
        assert not said(loom.call("file_write", path="clean.py", content="def old(): ...\n"))
        (project / "made.py").write_text("from clean import old\n")
        plan = [{"op": "code.rename", "path": "clean.py", "name": "old", "to": "new"}]
        assert "its settings exclude made.py\n" in loom.call("execute_plan", operations=plan)


def test_a_caller_in_a_sibling_package_is_reported(project):
    write_files(
        project,
        {
            "a/pyproject.toml": "",
            "a/library.py": LIBRARY,
            "b/ty.toml": '[environment]\nextra-paths = ["../a"]\n',
            "b/caller.py": "from library import greet\ngreet('a')\ntypo\n",
        },
    )
    with Server(project=project).start() as loom:
        result = loom.call("file_edit", path="a/library.py", **NEW_PARAMETER)
        assert places(result) == ["new: b/caller.py:2"]
        harmless = {"old_string": "return name", "new_string": "return name * 2"}
        assert not said(loom.call("file_edit", path="a/library.py", **harmless))
        plan = [{"op": "file.delete", "path": "a/library.py"}]
        assert places(loom.call("execute_plan", operations=plan)) == ["new: b/caller.py:1"]


def test_the_setting_turns_it_off(home, project):
    configure(home, "[code]\ndiagnostics = false\n")
    with Server(project=project).start() as loom:
        assert not said(loom.call("file_write", path="a.py", content="typo\n"))


def test_a_missing_server_is_named_once_and_a_dead_one_every_time(home, project):
    entry = '[[languages]]\nname = "{0}"\ncommand = "{1}"\nextensions = [".{0}"]\n'
    safe = "runs_project_code = false\n"
    configure(home, entry.format("zig", "no-such-server") + entry.format("nim", "false") + safe)
    with Server(project=project).start() as loom:
        [note] = said(loom.call("file_write", path="a.zig", content="1"))
        assert note.startswith("changes in zig are not checked") and "not installed" in note
        assert not said(loom.call("file_write", path="a.zig", content="2"))
        for content in "12":
            [note] = said(loom.call("file_write", path="a.nim", content=content))
            assert note.startswith("not checked for new errors: false gave no answer")


def test_a_single_call_reports_errors_and_promises_no_later_result(project, capsys, monkeypatch):
    def write(name):
        main(["call", "--project", str(project), "file_write", f"path={name}", "content=typo"])
        return places(capsys.readouterr().out)

    assert write("a.py") == ["new: a.py:1"]
    monkeypatch.setattr(diagnostics, "WAIT_SECONDS", 0)
    monkeypatch.setattr(diagnostics, "_in_background", lambda work: diagnostics.Future())
    assert write("b.py") == ["not checked for new errors: the language server needed over 1.5 s"]


def test_an_editors_own_write_is_checked_by_the_running_server(repo):
    library, editor = fill(repo / "app") / "library.py", ClaudeCode(repo)
    with Wire(repo):
        assert not editor.before("Edit", file_path=str(library))
        library.write_text(LIBRARY.replace(*NEW_PARAMETER.values()))
        told = editor.after()
        if STILL_CHECKING in told:
            told = until(lambda: editor.read(library), 60)
    assert "app/caller.py:3: error: " in told


def test_an_editors_own_write_is_checked_with_no_server(repo, request):
    request.addfinalizer(lambda: logging.disable(logging.NOTSET))
    library, editor = fill(repo / "app") / "library.py", ClaudeCode(repo)
    assert not editor.before("Edit", file_path=str(library))
    library.write_text(LIBRARY.replace(*NEW_PARAMETER.values()))
    received = Received("claude-code", editor.event("PostToolUse", **editor.call).encode())
    assert "new: app/caller.py:3" in places(answer_alone("claude-code", received.event).context)


def has_typescript_7():
    found = shutil.which("tsc")
    return found and b"Version 7" in subprocess.run([found, "-v"], capture_output=True).stdout


def test_typescript_reports_a_caller_behind_an_index_file(project):
    if not has_typescript_7():
        pytest.skip("needs TypeScript 7")
    (project / "words").mkdir()
    for name, text in {
        "tsconfig.json": '{"compilerOptions": {"module": "preserve"}}',
        "words/greet.ts": "export function greet(name: string) {}\n",
        "words/index.ts": "export * from './greet'\n",
        "main.ts": "import { greet } from './words'\ngreet('a')\ntypo\n",
    }.items():
        (project / name).write_text(text)
    with Server(project=project).start() as loom:
        edit = {"path": "words/greet.ts", "old_string": "string", "new_string": "number"}
        assert places(loom.call("file_edit", **edit)) == ["new: main.ts:2"]
        assert "only with checkJs" in loom.call("file_write", path="a.js", content="typo\n")
        assert not said(loom.call("file_write", path="b.js", content="typo\n"))
        plan = [{"op": "file.delete", "path": "words/greet.ts"}]
        assert places(loom.call("execute_plan", operations=plan)) == [
            "new: main.ts:1",
            "new: words/index.ts:1",
        ]


@pytest.mark.parametrize("top", [{}, {"package.json": "{}"}], ids=["two roots", "one root"])
def test_typescript_reports_a_caller_that_imports_a_package_by_name(project, top):
    if not has_typescript_7():
        pytest.skip("needs TypeScript 7")
    options = {"module": "preserve", "paths": {"@shop/words": ["../a/src/index.ts"]}}
    files = {
        "a/package.json": '{"name": "@shop/words"}',
        "a/src/greet.ts": "export function greet(name: string) {}\n",
        "a/src/index.ts": "export * from './greet'\n",
        "b/tsconfig.json": json.dumps({"compilerOptions": options}),
        "b/main.ts": "import { greet } from '@shop/words'\ngreet('a')\ntypo\n",
    }
    write_files(project, files | top)
    with Server(project=project).start() as loom:
        edit = {"path": "a/src/greet.ts", "old_string": "string", "new_string": "number"}
        assert places(loom.call("file_edit", **edit)) == ["new: b/main.ts:2"]


@pytest.mark.skipif(not shutil.which("clangd"), reason="needs clangd")
def test_a_changed_header_reports_the_file_that_includes_it(project):
    commands = [{"directory": str(project), "file": "main.c", "command": "cc -c main.c"}]
    (project / "compile_commands.json").write_text(json.dumps(commands))
    (project / "greet.h").write_text("void greet(int times);\n")
    (project / "main.c").write_text(
        '#include "greet.h"\nvoid run(void) { greet(1); }\nint x = y;\n'
    )
    with Server(project=project).start() as loom:
        edit = {"path": "greet.h", "old_string": "int times", "new_string": "int times, int more"}
        assert places(loom.call("file_edit", **edit)) == ["new: main.c:2"]


@pytest.mark.skipif(not shutil.which("clangd"), reason="needs clangd")
def test_an_included_secret_is_not_quoted_and_a_lasting_caveat_is_told_once(project):
    (project / ".env").write_text("hunter2\n")
    (project / "open.inc").write_text("plain\n")
    (project / "src").mkdir()
    source = 'int x =\n#include "../{}"\n;\n'
    with Server(project=project).start() as loom:
        secret = loom.call("file_write", path="src/a.c", content=source.format(".env"))
        assert "new: src/a.c:2: " in secret and "no compile_commands.json" in secret
        assert "hunter2" not in secret + loom.call("code", action="problems")
        [note] = said(loom.call("file_write", path="src/b.c", content=source.format("open.inc")))
        assert "'plain'" in note
