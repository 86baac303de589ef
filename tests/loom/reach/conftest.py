import shutil
import tempfile
from pathlib import Path

import pytest

from loom.project.sandbox import kernel
from support.repos import commit, git


@pytest.fixture
def outside(home, monkeypatch):
    """A home folder that is not under the temp folder, where the sandbox allows everything."""
    if kernel.missing():
        pytest.skip("this kernel has no sandbox")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.copy(home / ".gitconfig", folder)
        monkeypatch.setenv("HOME", folder)
        yield Path(folder).resolve()


@pytest.fixture
def project(outside):
    project = outside / "code/proj"
    project.mkdir(parents=True)
    git(project, "init", "-q")
    commit(project, {"a.py": "main = 1\n"})
    return project


@pytest.fixture
def worktree(project):
    git(project, "worktree", "add", "-q", "../feature")
    return project.parent / "feature"
