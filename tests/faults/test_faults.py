import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="The shim needs Linux and cc."
)


def harness(*arguments):
    command = [sys.executable, Path(__file__).with_name("run.py"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.long
def test_an_edit_survives_a_fault_at_any_call_and_an_outside_edit_after_it():
    total = re.search(r"([\d,]+) points, 0 failures", harness("edit", "--stages", "1", "3"))
    assert int(total[1].replace(",", "")) > 300


def test_a_file_that_a_death_has_torn_is_mended_by_a_recovery_that_is_killed_in_its_turn():
    def last_write(*steps):
        calls = harness("link-shrinks", "--replay", *steps)
        return re.findall(r"(\d+) p?write\w* project/a$", calls, re.MULTILINE)[-1]

    commit = f"commit:death@{last_write('commit:')},late"
    story = harness("link-shrinks", "--replay", commit, f"recover:death@{last_write(commit)},early")
    assert re.findall(r"answer: (\w+)", story) == ["died", "died", "done"]
    assert re.findall(r"'a': '(\w+)'", story) == ["torn", "torn", "old"]
