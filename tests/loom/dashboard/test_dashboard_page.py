import os
import signal

import pytest

from loom.cli.decisions import open_project
from loom_tools.memory.node import Node, now
from loom_tools.memory.opening import writing
from support.dashboard import workers_of
from support.wire import Wire

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

HOSTILE = "<img src=x onerror=alert(1)><marquee>&amp;"


def test_a_killed_worker_shows_as_a_restart(page, repo, address):
    page.goto(address)
    expect(page.locator("#no-server")).to_contain_text("No server is running")
    with Wire(repo) as wire:
        wire.refused("not_found", "file_read", path="missing")
        wire.call("server_info")
        pid = workers_of(wire, "file_read")[0]
        row = page.locator('#tree [data-key="/tools/file_read"]')
        expect(row.locator(".pid")).to_have_text(str(pid))
        expect(row.locator(".plot .p50")).to_be_visible()
        expect(row.locator(".restarts")).to_be_empty()

        os.kill(pid, signal.SIGKILL)
        expect(row.locator(".restarts")).to_have_text("1")
        page.get_by_role("button", name="Errors").click()
        expect(page.locator("#calls li")).to_contain_text(["SIGKILL", "not_found"])
        expect(page.locator("#calls li")).to_have_count(2)
    expect(page.locator("#ended")).to_contain_text("has ended")


def test_hostile_titles_paths_and_commands_stay_text(page, repo, address):
    with Wire(repo) as wire:
        wire.call("file_write", path=HOSTILE, content=f"{HOSTILE}\n")
        wire.call(
            "decision_log", node_type="goal", title=HOSTILE, description=HOSTILE, files=[HOSTILE]
        )
        wire.call("shell", command=f"echo '{HOSTILE}'", background=True)
        page.goto(address)
        page.locator(".card").click()
        for part in (
            *(".card", "#decision-list", "#decision h3", "#decision .description", "#decision dl"),
            *("#change-list", "#diff h3", "#diff .added", "#jobs"),
        ):
            expect(page.locator(part)).to_contain_text(HOSTILE)
        expect(page.locator("main img, marquee")).to_have_count(0)


def test_each_project_has_its_own_servers_and_history_which_outlives_them(page, tmp_path, address):
    (other := tmp_path.resolve() / "other").mkdir()
    with Wire(other) as first, Wire(other) as second:
        first.call("file_write", path="a.txt", content="one\n")
        first.call("file_write", path="b.txt", content="two\n")
        page.goto(address)
        expect(page.locator("#no-server")).to_contain_text("Other projects have 2 servers")
        expect(page.locator("#changes .empty")).to_contain_text("No change is recorded")
        page.select_option("#projects", index=1)
        expect(page.locator("#calls li")).to_contain_text(["file_write"] * 2)
        page.locator(f'[data-pid="{second.process.pid}"]').click()
        expect(page.locator("#calls")).to_contain_text("No tool has been called")
    page.reload()
    expect(page.locator("#ended")).to_contain_text("has ended")
    expect(page.locator("#diff .added code")).to_have_text("+two")
    page.fill("#change-search", "A.T")
    expect(page.locator("#diff .added code")).to_have_text("+one")


@pytest.mark.long
def test_one_of_thousands_of_decisions_can_be_found_and_opened(page, repo, address):
    def node(n, parent, why=""):
        above, edge, kind = (f"{parent:010}", "leads_to", "action") if n else (None, None, "goal")
        made = now()
        fields = why, None, above, edge, "active", made, made, None, "", {}
        return Node(f"{n:010}", kind, f"Step {n}", *fields)

    with writing(open_project(repo)[0]) as graph:
        for n in range(3000):  # A wide fan, then a long chain.
            graph.put(node(n, 0 if n < 1500 else n - 1))
        graph.put(node(3000, 2999, "Because of the zeppelins"))
    page.goto(address)
    expect(page.locator("#decision-count")).to_have_text("3,001 nodes")
    assert 0 < page.locator("#sheet .card, #sheet path").count() < 100

    page.fill("#decision-search", "zeppelin")
    expect(page.locator("#decision-count")).to_have_text("1 of 3,001 nodes")
    page.locator(".card.match").click()
    expect(page.locator("#decision .description")).to_have_text("Because of the zeppelins")
    page.locator("#decision").get_by_role("button", name="Step 2999").click()
    expect(page.locator("#decision h3")).to_have_text("Step 2999")


def test_the_page_needs_the_token_and_follows_the_system_theme_until_told(page, address):
    bare = address.partition("#")[0]
    page.goto(bare)
    expect(page.get_by_role("alert")).to_contain_text("token is missing")
    expect(page.locator("main")).to_be_hidden()
    page.goto(address)
    expect(page.locator("main")).to_be_visible()
    assert "token" not in page.url

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    page.reload()
    expect(page.locator("#theme")).to_have_text("Theme: light")
    assert background() == light
