import json

import pytest

from loom.errors import SettingsError
from loom.project.reach.allowances import record_of
from loom.project.settings.places import state_folder, user_file
from support.calls import refused
from support.command import run_loom
from support.reach import allow
from support.repos import commit, git, write
from support.waiting import until

pytestmark = pytest.mark.slow


def test_the_command_allows_lists_and_revokes(project, outside, capsys):
    write(outside, {"notes/a.md": ""})
    assert run_loom(project, "allow", "../../notes", "--write").returncode == 0
    assert json.loads(record_of(project).read_text())["format"] == 1
    allow(project, "worktrees", "--everywhere")
    capsys.readouterr()
    allow(project, "--list")
    assert capsys.readouterr().out == (
        f"Allowed in {project}:\n  {outside}/notes (read and write)\n"
        "Allowed everywhere:\n  worktrees (read and write)\n"
    )
    for arguments, said in [
        (["worktrees", "--revoke"], "Add --everywhere"),
        (["dependencies", "--write"], "read-only"),
        ([outside / "missing"], "does not exist"),
        ([outside, "--write"], "narrower"),
        ([state_folder() / "allowances"], "Loom's own"),
    ]:
        with pytest.raises(SettingsError, match=said):
            allow(project, *arguments)
    allow(project, "--revoke")
    allow(project, "--list")
    assert f"Allowed in {project}: nothing" in capsys.readouterr().out


def test_a_folder_is_read_then_written_as_allowed_and_secrets_stay(project, outside, request):
    write(project, {".loom.toml": '[workspace]\ndeny = ["conf/prod.*"]\n'})
    other = outside / "other"
    secrets = [".env", "conf/prod.yml", "theirs.txt"]
    write(other, dict.fromkeys(["lib.py", "built.py", *secrets], "needle\n"))
    write(other, {".gitignore": "built.py\n", ".loom.toml": '[workspace]\ndeny = ["theirs.*"]\n'})
    git(other, "init", "-q")
    loom = request.getfixturevalue("loom")
    said = refused(loom, "outside_project", "file_read", path=f"{other}/lib.py")
    assert said.endswith(f"loom allow {other} --project {project}")
    assert "loom allow" not in refused(loom, "outside_project", "file_read", path=f"{other}/.env")

    allow(project, other)
    assert loom.call("file_read", path="../../other/lib.py") == "needle\n"
    assert loom.call("content_search", pattern="needle", path=other) == f"{other}/lib.py:1:needle"
    assert "prod" not in loom.call("directory_list", path=other, depth=2)
    for secret in secrets:
        refused(loom, "denied", "file_read", path=other / secret)
    said = refused(loom, "outside_project", "file_write", path=other / "new", content="x")
    assert f"loom allow {other} --write" in said
    said = refused(loom, "command_failed", "shell", command="touch new", cwd=other)
    assert f"loom allow {other} --write" in said
    said = refused(loom, "outside_project", "git", operation="log", cwd=other)
    assert "Run git with shell" in said and "--write" not in said

    allow(project, other, "--write")
    loom.call("file_edit", path=other / "lib.py", old_string="needle", new_string="pin")
    loom.call("shell", command=f"touch {other}/new")
    assert (other / "lib.py").read_text() == "pin\n"
    for secret in secrets:
        refused(loom, "denied", "file_write", path=other / secret, content="", force=True)
    info = loom.call("server_info", brief=True)
    assert {str(project), str(other), "/dev/null"} < set(info["sandbox"]["writable"])
    assert "tree" not in info


def test_one_file_is_allowed_without_its_folder(project, outside, loom):
    write(outside, {"notes/todo.md": "a\n", "notes/diary.md": "b\n"})
    allow(project, outside / "notes/todo.md", "--write")
    loom.call("file_edit", path="~/notes/todo.md", old_string="a", new_string="c")
    assert (outside / "notes/todo.md").read_text() == "c\n"
    loom.call("undo", cwd="~/notes/todo.md")
    assert (outside / "notes/todo.md").read_text() == "a\n"
    refused(loom, "outside_project", "file_read", path="~/notes/diary.md")
    refused(loom, "outside_project", "file_write", path="~/notes/new.md", content="")


def test_looms_own_files_and_the_projects_secrets_stay_closed_from_above(project, outside, request):
    write(project, {".loom.toml": '[workspace]\ndeny = ["conf/prod"]\n', "conf/prod": "needle"})
    write(user_file().parent, {"config.toml": "# needle\n"})
    allow(project, outside)
    allow(project, project.parent, "--write")
    loom = request.getfixturevalue("loom")
    refused(loom, "denied", "file_read", path=user_file())
    for folder in outside, project.parent:
        assert "No matches" in loom.call("content_search", pattern="needle", path=folder)


def test_dependencies_are_the_toolchains_sources_and_no_more(project, outside, loom):
    source = ".cargo/registry/src/index/serde-1.0/lib.rs"
    write(outside, {source: "pub fn parse() {}\n", ".cargo/credentials.toml": "token"})
    assert "loom allow dependencies" in refused(
        loom, "outside_project", "file_read", path=f"~/{source}"
    )
    allow(project, "dependencies")
    assert "parse" in loom.call("code", action="outline", path=f"~/{source}")
    assert "lib.rs" in loom.call("file_search", pattern="*.rs", path="~/.cargo/registry/src")
    refused(loom, "outside_project", "file_read", path="~/.cargo/credentials.toml")
    said = refused(loom, "outside_project", "file_write", path=f"~/{source}", content="")
    assert "loom allow" not in said


def test_a_worktree_is_a_project_of_its_own(project, worktree, loom):
    write(worktree, {".gitignore": "out\n", "out": "main = 0\n", ".env": "main = 0\n"})
    said = refused(loom, "outside_project", "git", operation="status", cwd="../feature")
    assert "loom allow worktrees" in said
    allow(project, "worktrees")

    said = loom.call("file_edit", path="../feature/a.py", old_string="1", new_string="2")
    assert f"in {worktree}:" in said
    found = loom.call("content_search", pattern="main", path=worktree)
    assert found.startswith("a.py:1:main = 2\n[loom]")
    refused(loom, "denied", "file_read", path=worktree / ".env")
    both = loom.call("file_read", paths=["a.py", "../feature/a.py"])
    assert "main = 1" in both and "main = 2" in both

    loom.call("claim", action="declare", paths=["a.py"], intent="Count", cwd=worktree)
    assert "Count" in loom.call("claim", action="list", cwd=worktree)
    assert loom.call("claim", action="list") == "No claims."

    loom.call("git", operation="commit", args={"message": "Two", "files": ["a.py"]}, cwd=worktree)
    assert git(project, "log", "-1", "--format=%s", "feature") == "Two\n"
    until(lambda: "may not cover" not in loom.call("shell", command="true", cwd=worktree), 60)
    loom.call("shell", command="rm a.py", cwd=worktree)
    assert "rm a.py" not in loom.call("undo", action="list")
    loom.call("undo", action="rewind", cwd=worktree)
    assert (worktree / "a.py").read_text() == "main = 2\n"

    loom.call("shell", command="true", background=True)
    assert "job: 2" in loom.call("shell", command="pwd | tee made", cwd=worktree, background=True)
    said = loom.call("shell_job", action="wait", job="2")
    assert said.startswith(f"{worktree}\n") and f"in {worktree}:" in said
    loom.call("undo", change=said.partition("change: ")[2].split()[0], cwd=worktree)
    assert not (worktree / "made").exists()

    move = {"op": "file.rename", "path": "../feature/a.py", "to": "b.py"}
    assert "loom allow" not in refused(loom, "outside_project", "execute_plan", operations=[move])
    loom.call("execute_plan", operations=[move | {"to": "../feature/b.py"}])
    assert (worktree / "b.py").exists() and (project / "a.py").read_text() == "main = 1\n"
    said = refused(loom, "command_failed", "shell", command="git worktree remove -f ../feature")
    assert "no restart" not in said


def test_git_takes_a_subfolder_or_a_nested_checkout_as_cwd(project, loom):
    write(project, {"src/b.py": "", "vendor/c.py": ""})
    git(project / "vendor", "init", "-q")
    loom.call("git", operation="add", args={"files": ["b.py"]}, cwd="src")
    assert git(project, "diff", "--cached", "--name-only") == "src/b.py\n"
    commit(project / "vendor", {"c.py": "inner"}, "Inside")
    assert "Inside" in loom.call("git", operation="log", cwd="vendor")
    assert "inner" in loom.call("git", operation="show", args={"ref": "HEAD:c.py"}, cwd="vendor")
    refused(loom, "invalid_input", "undo", action="list", cwd="src")
