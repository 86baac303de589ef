import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "supervisors.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_its_comments_say(example, project):
    name = re.match(r"# (\w+\.py)", example)
    script = project / (name[1] if name else "example.py")
    script.write_text(example)
    printed = subprocess.check_output([sys.executable, script], text=True, timeout=60)
    expected = re.findall(r"print\(.*\)  # (.*)", example)
    assert expected
    assert printed.splitlines() == expected
