"""Modules that Python cannot save bytecode for are still compiled only once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from loom.bytecode import bytecode_folder
from loom.project.settings.places import state_folder

PROGRAM = """
import sys
from loom.bytecode import keep_bytecode

keep_bytecode()
sys.addaudithook(lambda event, given: event == "compile" and print("compiled", end=" "))
import sample
print(sample.VALUE, end="")
"""


@pytest.fixture
def sample(project):
    (project / "sample.py").write_text("VALUE = 1")
    return project / "sample.py"


def imported(sample, **variables):
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **variables}
    return subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=sample.parent, env=env, text=True
    )


def entries():
    return list(Path(bytecode_folder()).glob("*"))


def test_a_module_is_compiled_once_and_again_when_it_changes_under_the_same_date(sample):
    assert [imported(sample), imported(sample)] == ["compiled 1", "1"]
    before = sample.stat()
    sample.write_text("VALUE = 2")
    os.utime(sample, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [imported(sample), imported(sample)] == ["compiled 2", "2"]
    assert len(entries()) == 1 and os.listdir(sample.parent) == ["sample.py"]


def test_a_damaged_entry_is_replaced_and_an_old_one_is_dropped(sample):
    imported(sample)
    [entry] = entries()
    entry.write_bytes(entry.read_bytes()[:-1])
    entry.with_name("old").touch()
    os.utime(entry.with_name("old"), (0, 0))
    assert [imported(sample), imported(sample)] == ["compiled 1", "1"]
    assert entries() == [entry]


def test_nothing_is_kept_where_python_saves_its_own(sample):
    assert imported(sample, PYTHONDONTWRITEBYTECODE="") == "compiled 1"
    assert imported(sample) == "1" and not entries()


def test_imports_work_when_the_state_cannot_be_written(sample):
    assert imported(sample, XDG_STATE_HOME=str(sample)) == "compiled 1"


@pytest.mark.parametrize("named", ["", "relative", "{}/state"])
def test_it_is_kept_in_the_state_folder(named, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", named.format(tmp_path))
    assert Path(bytecode_folder()).resolve() == state_folder() / "bytecode/v1"


@pytest.mark.slow
def test_a_command_and_its_workers_keep_theirs(sample, tmp_path):
    nothing_compiled = {"PYTHONPYCACHEPREFIX": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "loom", "call", "file_read", "path=sample.py"]
    said = subprocess.check_output(command, cwd=sample.parent, env=os.environ | nothing_compiled)
    assert said == b"VALUE = 1\n"
    kept = b"".join(entry.read_bytes() for entry in entries())
    assert b"dispatch/router.py" in kept and b"workers/child.py" in kept
