import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]

CLAIMS = """
from typing import Any, assert_type
from pydantic import BaseModel
import loom
from loom import Context, Form, Sample, prompt, resource, tool

class Consent(BaseModel):
    sure: bool

@tool(timeout=1)
def add(ctx: Context, a: int) -> int:
    assert_type(ctx.ask(Form("?", Consent)), Consent | None)
    assert_type(ctx.ask(Form("?", {})), dict[str, Any] | None)
    assert_type(ctx.ask(Sample("?")), str)
    assert_type(add(ctx, 1), int)
    add(ctx, "1")  # type: ignore[arg-type]
    return a

resource("a://b", timeuot=1)  # type: ignore[call-arg]
assert_type(prompt(workers=1)(str.isdigit)("1"), bool)
loom.telemetry.detach("id")
loom.Missing  # type: ignore[attr-defined]
"""


def test_the_manuals_examples_and_a_users_mistakes_are_what_strict_mypy_sees(tmp_path):
    manual = (ROOT / "docs/reference/python.md").read_text()
    for number, text in enumerate([CLAIMS, *re.findall(r"```python\n(.*?)```", manual, re.DOTALL)]):
        (tmp_path / f"example_{number}.py").write_text(text)
    linked = re.findall(r"examples/\w+\.py", manual)
    assert linked
    command = [sys.executable, "-m", "mypy", *tmp_path.glob("*.py"), *linked]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
