import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/reference/supervisors.md").read_text()
INLINE = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
EXAMPLES = {f"example_{number}.py": text for number, text in enumerate(INLINE)} | {
    name: (ROOT / "examples" / name).read_text()
    for name in ("supervised_pykka.py", "supervised_port.py")
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_what_its_comments_say(name, project):
    example, script = EXAMPLES[name], project / name
    script.write_text(example)
    printed = subprocess.check_output([sys.executable, script], text=True, timeout=60)
    expected = re.findall(r"print\(.*\)  # (.*)", example)
    assert expected
    assert printed.splitlines() == expected
