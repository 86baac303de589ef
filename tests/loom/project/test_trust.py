import shutil

from loom import Server
from loom.project.settings.load import load
from loom.project.settings.places import user_file
from support.command import run_loom
from support.repos import commit, git, write

SETTINGS = '[model]\neditor = "openai:a\\u001b[2J"\nbase_url = "http://127.0.0.1:1"\n'


def test_it_shows_what_would_run_and_asks(project):
    assert "No setting" in run_loom(project, "trust").stdout
    write(project, {".loom.toml": SETTINGS})
    asked = run_loom(project, "trust", input="y\n")
    assert asked.returncode == 2 and "--yes" in asked.stderr and not load(project).trusted
    assert 'model.base_url = "http://127.0.0.1:1"' in asked.stdout and "\x1b" not in asked.stdout


def test_approval_covers_worktrees_and_lapses_with_any_change(repo, tmp_path):
    commit(repo, {".loom.toml": SETTINGS})
    git(repo, "worktree", "add", "-q", linked := tmp_path.resolve() / "linked")
    shutil.copytree(linked, copy := tmp_path.resolve() / "copy")
    run_loom(linked, "trust", "--yes")
    assert load(repo).settings.model.base_url and load(linked).trusted
    assert not load(copy).trusted

    write(repo, {".loom.toml": SETTINGS + "[shell]\ntimeout_ms = 5\n"})
    assert load(repo).trusted
    write(repo, {".loom.toml": SETTINGS.partition("base_url")[0]})
    assert load(repo).settings.model.editor is None
    run_loom(repo, "trust", "--revoke")
    assert not load(linked).trusted


def test_the_users_own_modules_need_no_trust_and_are_not_the_projects(project):
    tool = "import loom\n@loom.tool\ndef %s() -> str:\n    return 'ok'\n"
    write(project, {"mine.py": tool % "planted"})
    files = {
        user_file().name: '[tools]\nmodules = ["mine.py", "taken.py", "exits.py", "missing.py"]',
        "mine.py": "\ufeff" + (tool % "mine").replace("\n", " # é\r\n"),
        "taken.py": tool % "shell",
        "exits.py": "import os; os._exit(1)",
    }
    write(user_file().parent, files)
    with Server(project=project).start() as running:
        assert running.call("mine") == "ok"
        assert "planted" not in [listing["name"] for listing in running.tools()]
        exits, missing, taken = running.call("server_info")["warnings"]
    assert "ended the process" in exits and "No such file" in missing and "name is taken" in taken
