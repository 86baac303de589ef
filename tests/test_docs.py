import re
import subprocess
import sys
from pathlib import Path

import pytest

from loom.cli.parser import COMMANDS
from loom.project.settings.model import Settings

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", TOP / "CONTRIBUTING.md", *sorted(TOP.glob("docs/**/*.md"))]


@pytest.mark.parametrize("kind", ["tool", "command"])
def test_a_generated_page_is_up_to_date(kind):
    script, page = f"scripts/{kind}-reference", f"docs/reference/{kind}s.md"
    made = subprocess.check_output([sys.executable, TOP / script], text=True)
    assert made == (TOP / page).read_text(), f"Run: python {script} > {page}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_page_command_and_setting_is_listed():
    readme, settings = PAGES[0].read_text(), (TOP / "docs/reference/settings.md").read_text()
    assert [page.name for page in PAGES[1:] if str(page.relative_to(TOP)) not in readme] == []
    commands = (TOP / "docs/reference/commands.md").read_text()
    assert [name for name in COMMANDS if f"`loom {name}" not in commands] == []
    keys = [f"{name}.{key}" for name, keys in Settings().model_dump().items() for key in keys]
    assert [key for key in keys if f"`{key}`" not in settings and "model." not in key] == []
