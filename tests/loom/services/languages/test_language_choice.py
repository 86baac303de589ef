"""Which language server runs, with what, and only when it may."""

import json
import os
import shutil
import sys
import venv

import pytest

from loom import Server
from loom.errors import SettingsError
from loom.project.project import Project
from loom.project.settings.load import load
from loom.services.languages.known import language_of
from loom.services.languages.programs import Unavailable, choose
from support.command import run_loom
from support.languages import MOCK, ask, entry, errors, nodes, write_files, write_user_settings
from support.waiting import all_end

PIDS = "test/do", {"action": "pids"}


def script(path, body=f"exec {sys.executable} -S {MOCK}"):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)
    return path


def install_typescript(folder, version):
    about = json.dumps({"name": "typescript", "version": version})
    write_files(folder, {"node_modules/typescript/package.json": about})
    (folder / "node_modules/.bin").mkdir()
    program = script(folder / "node_modules/typescript/bin/tsc")
    (folder / "node_modules/.bin/tsc").symlink_to(program)


def chosen(project, name, search_path):
    """The program for a file, or else the state and the reason."""
    language = language_of(name, load(project).settings)
    try:
        return choose(language, project, project, {"PATH": str(search_path)}).path
    except Unavailable as error:
        return f"{error.state}: {error}"


def test_an_entry_changes_replaces_adds_or_switches_off(project):
    write_user_settings(
        entry("go", max_memory="1GiB")
        + entry("python", command="pyrefly", args=["lsp"])
        + entry("zig", command="zls", extensions=[".zig"])
    )
    (project / ".loom.toml").write_text(entry("rust", enabled=False))
    loaded = load(project)
    go, python, zig, rust = (
        language_of(f"a.{e}", loaded.settings) for e in ("go", "py", "zig", "rs")
    )
    assert (go.command, go.max_memory, go.runs_project_code) == ("gopls", 1 << 30, False)
    assert (python.command, python.args, python.runs_project_code) == ("pyrefly", ("lsp",), True)
    assert zig.command == "zls" and rust is None and loaded.trusted


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[languages]\nname = 'go'", r"Write \[\[languages\]\]"),
        (entry("go", comand="x"), "languages.0.comand is not a setting.*command"),
        (entry("go", extensions=["go"]), "languages.0.extensions.0"),
        ("[[languages]]\ncommand = 'x'", "languages.0.name"),
    ],
)
def test_a_wrong_entry_is_named(project, text, advice):
    (project / ".loom.toml").write_text(text)
    with pytest.raises(SettingsError, match=advice):
        Project(project)


def test_an_entry_that_says_too_little_is_a_warning(project):
    write_user_settings(entry("pyhton", max_memory="1GB"))
    with Server(project=project).start() as running:
        assert "pyhton is ignored" in str(running.call("server_info")["warnings"])


def test_a_projects_entry_waits_for_one_loom_trust(project):
    write_files(project, {".loom.toml": entry(runs_project_code=True), "a.words": ""})
    with Server(project=project).start() as running:
        assert ask(running, "a.words", PIDS).state == "none"
        assert "`loom trust` in a terminal: languages" in running.call("server_info")["warnings"][0]
    assert "can run the project's code" in run_loom(project, "trust", "--yes").stdout
    with Server(project=project).start() as running:
        assert ask(running, "a.words", PIDS).state == "ready"


def test_a_server_in_node_modules_runs_only_while_it_is_trusted(project):
    write_user_settings("[shell]\nenv = {PATH = '/nonexistent'}\n")
    install_typescript(project, "7.0.0")
    (project / "a.ts").write_text("")
    with Server(project=project).start() as running:
        answers = ask(running, "a.ts", ("test/do", {"action": "path"}))
        assert answers.state == "untrusted" and "`loom trust`" in answers.caveat
        assert nodes(running.call("server_info")) == {}
        assert "node_modules/.bin/tsc" in run_loom(project, "trust", "--yes").stdout
        assert ask(running, "a.ts", ("test/do", {"action": "path"})).state == "ready"
        pid = nodes(running.call("server_info"))["typescript"]["pid"]
        run_loom(project, "trust", "--revoke")
        assert ask(running, "a.ts", PIDS).state == "untrusted"
        running.supervisor.reloader.reload()
        all_end([pid])


def test_a_program_that_the_project_supplies_is_passed_over_however_it_is_reached(project, home):
    script(project / "bin/gopls")
    (home / "link").symlink_to(project / "bin")
    for search_path in project / "bin", "bin", home / "link":
        assert chosen(project, "a.go", search_path).startswith("untrusted: gopls comes from")
    own = script(home / "bin/gopls")
    assert chosen(project, "a.go", f"bin:{own.parent}") == str(own)


def test_an_old_typescript_and_a_dead_rustup_proxy_are_missing(project, home):
    install_typescript(project, "5.9.2")
    assert "missing: TypeScript 7 is not installed" in chosen(project, "a.ts", home)
    (home / "rust-analyzer").symlink_to(script(home / "rustup", "exit 1"))
    assert "`rustup component add rust-analyzer" in chosen(project, "a.rs", home)


def test_a_server_writes_only_to_its_cache_and_finds_no_program_of_the_project(
    project, monkeypatch
):
    write_user_settings(entry())
    monkeypatch.setenv("PATH", f"{project}/bin:.:{os.environ['PATH']}")
    with Server(project=project).start() as running:
        actions = "path", "write here", "write to the cache"
        questions = [("test/do", {"action": action}) for action in actions]
        search_path, *written = ask(running, "a.words", *questions).results
        assert "/usr/bin" in search_path and not {f"{project}/bin", "."} & set(search_path)
        if not running.call("server_info")["sandbox"]["active"]:
            pytest.skip("needs a sandbox")
        assert written == [False, True]


@pytest.mark.slow
def test_ty_uses_each_packages_own_environment_as_it_is_now(loom, project):
    for name in "one", "two":
        write_files(project / name, {"pyproject.toml": "", "main.py": "import extra, pydantic\n"})
        venv.create(project / name / ".venv", symlinks=True)
        write_files(project / name, {".venv/.gitignore": "*"})
    [packages] = project.glob("one/.venv/lib/*/site-packages")
    assert len(errors(loom, project / "one/main.py")) == 2  # Loom's own packages do not count.
    write_files(packages, {"extra/__init__.py": ""})
    assert len(errors(loom, project / "one/main.py")) == 1
    assert len(errors(loom, project / "two/main.py")) == 2
    assert nodes(loom.call("server_info")).keys() == {"python in one", "python in two"}
    shutil.rmtree(packages / "extra")
    assert len(errors(loom, project / "one/main.py")) == 2


@pytest.mark.slow
def test_doctor_gives_the_install_command_for_the_projects_languages_only(project):
    write_user_settings(entry("go") + "env = {PATH = '/nonexistent'}")
    write_files(project, {"a.go": "", "b.py": ""})
    lines = [
        line for line in run_loom(project, "doctor").stdout.splitlines() if " languages " in line
    ]
    go, python = sorted(lines, reverse=True)
    assert go.startswith("warn") and "`go install golang.org/x/tools/gopls@latest`" in go
    assert python.startswith("ok") and python.endswith("/ty")
