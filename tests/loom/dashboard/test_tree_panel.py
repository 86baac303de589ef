"""A server's tree and figures, in Chromium."""

import os
import signal
import sys
from pathlib import Path

import pytest

from loom.project.settings.places import user_file
from support.dashboard import workers_of
from support.reach import allow
from support.wire import Wire

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

UPSTREAM = str(Path(__file__).parents[2] / "support" / "rich_upstream.py")
POOL = "/tools/pool:../sums.py:sums"
POOLED = """from loom_tools import ToolPool, tool

sums = ToolPool("sums")

@tool(pool=sums)
def add(n: int) -> int:
    "Add one."
    return n + 1

@tool(pool=sums)
def double(n: int) -> int:
    "Double it."
    return 2 * n
"""


def row(page, path):
    return page.locator(f'#tree [data-key="{path}"]')


def test_each_service_has_its_note_and_a_narrow_tree_keeps_its_figures(page, repo, address):
    (other := repo.parent / "other").mkdir()
    (module := repo.parent / "sums.py").write_text(POOLED)
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(
        f'[tools]\nmodules = ["{module}"]\n[[mcp.servers]]\nname = "rich"\n'
        f'command = "{sys.executable}"\nargs = ["{UPSTREAM}", "new"]\n'
    )
    allow(repo, other, "--write")
    with Wire(repo) as wire:
        wire.ask("tools/list")
        wire.call("double", n=2)
        wire.call("file_write", path=str(other / "a.txt"), content="a\n")
        wire.call("file_write", path="a.txt", content="a\n")
        page.goto(address)
        for path, note in {
            "/services/activity": "It records",
            "/services/history": "holds 1 change in",
            "/services/indexer": "No search index is needed",
            "/services/languages": "No language server",
            "/services/hooks": "no event",
            "/services/spawner": "starts workers",
            "/services/upstreams/rich": "It offers",
            f"/services/guests/{other.resolve()}": f"It serves {other.resolve()}",
            POOL: "serves 2 tools",
        }.items():
            expect(row(page, path).locator(".note")).to_contain_text(note)
        expect(row(page, f"{POOL}/double").locator(".calls")).to_have_text("1")
        expect(row(page, f"{POOL}/add").locator(".calls")).to_be_empty()

        page.set_viewport_size({"width": 500, "height": 800})
        for cell in ".name", ".pid", ".calls", ".median", ".tail":
            box = row(page, "/tools/file_write").locator(cell).bounding_box()
            assert 0 < box["x"] < box["x"] + box["width"] < 500
        assert page.locator("#tree").evaluate("(it) => it.scrollWidth == it.clientWidth")


def test_errors_are_counted_once_after_a_crash_and_a_hundred_calls(page, repo, address):
    with Wire(repo) as wire:
        wire.refused("not_found", "file_read", path="missing")
        os.kill(workers_of(wire, "file_read")[0], signal.SIGKILL)
        page.goto(address)
        expect(row(page, "/tools/file_read").locator(".restarts")).to_have_text("1")
        wire.refused("not_found", "file_read", path="missing")
        for _ in range(100):
            wire.call("directory_list")
        expect(row(page, "/tools/directory_list")).to_contain_text("100")
        expect(page.locator("#facts div", has_text="Errors").locator("b")).to_have_text("2")
        errors = page.locator('#call-filter [data-filter="errors"]')
        expect(errors).to_have_text("Errors")
        errors.click()
        page.reload()
        expect(page.locator("#calls li")).to_contain_text(["SIGKILL", "Not shown: 2 older errors"])
