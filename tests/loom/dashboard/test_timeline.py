"""The timeline, its buttons and the page's frame, in Chromium."""

import os
import re
import signal
from datetime import datetime, timedelta

import psutil
import pytest

from loom.project.settings.model import Activity
from loom.services.activity.entry import Entry
from loom.services.activity.store import Store
from support.command import SERVE
from support.dashboard import dashboard
from support.hooks import ClaudeCode
from support.waiting import until
from support.wire import Wire

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

HOSTILE = "<img src=x onerror=alert(1)><marquee>&amp;"


def row(page, text):
    return page.locator("#timeline .row", has_text=text)


def press(page, name):
    page.locator("#opened").get_by_role("button", name=name).click()
    return page.get_by_role("dialog")


def test_a_command_shows_while_it_runs_and_then_its_code_and_last_lines(page, site):
    os.mkfifo(gate := site.repo / "gate")
    call = site.wire.begin("shell", command="cat gate; seq 101 140; exit 3")
    page.goto(site.address)
    command = row(page, "cat gate; seq 101 140; exit 3")
    expect(command.locator(".ending")).to_have_text("running")
    command.click()
    gate.write_text("")
    site.wire.answer(call)
    expect(command.locator(".why p")).to_have_text(re.compile("failed: .*code 3"))
    expect(command.locator(".why code")).to_have_text(["138", "139", "140"])
    expect(page.locator("#opened pre")).to_contain_text("101\n102")
    gate.unlink()


def test_hostile_commands_paths_and_prompts_stay_text(page, site):
    ClaudeCode(site.repo).send("UserPromptSubmit", prompt=f"Say {HOSTILE}")
    site.wire.refused("command_failed", "shell", command=f"echo '{HOSTILE}'; false")
    site.wire.call("file_write", path=HOSTILE, content=f"{HOSTILE}\n")
    page.goto(site.address)
    for kind, part in ("prompt", ".subject"), ("command", "pre"), ("call", ".added"):
        row(page, HOSTILE).and_(page.locator(f".is-{kind}")).click()
        expect(page.locator(f"#opened {part}")).to_contain_text(HOSTILE)
    expect(press(page, "Undo").locator("h3")).to_contain_text(HOSTILE)
    expect(page.locator("main img, dialog img, marquee")).to_have_count(0)


def test_undo_previews_writes_nothing_until_confirmed_and_can_be_redone(page, site):
    file = site.repo / "undone.txt"
    site.wire.call("file_write", path=file.name, content="mistake\n")
    page.goto(site.address)
    (written := row(page, file.name).last).click()
    dialog = press(page, "Undo")
    expect(dialog.locator(".removed code")).to_have_text("-mistake")
    assert file.exists()
    dialog.get_by_role("button", name="Undo").click()
    expect(dialog).to_contain_text("Undid")
    assert not file.exists()
    dialog.get_by_role("button", name="Close").click()
    expect(written).to_contain_text("undone.txtchangedundone")
    expect(row(page, "loom dashboard").first).to_contain_text(file.name)

    press(page, "Redo").get_by_role("button", name="Redo").click()
    expect(dialog).to_contain_text("Redid")
    assert file.read_text() == "mistake\n"


def test_rewind_does_nothing_if_the_files_have_changed_since_its_preview(page, site):
    precious, later = site.repo / "src/precious.txt", site.repo / "later.txt"
    site.wire.call("file_write", path="src/precious.txt", content="precious\n")
    site.wire.call("shell", command="rm -rf src")
    page.goto(site.address)
    row(page, "rm -rf src").click()
    dialog = press(page, "Rewind")
    expect(dialog.locator("h3 code")).to_have_text(["src/precious.txt"])
    later.write_text("unseen\n")
    dialog.get_by_role("button", name="Rewind").click()
    expect(dialog).to_contain_text("changed since the preview, so nothing was written")
    assert (precious.exists(), later.exists()) == (False, True)

    dialog.get_by_role("button", name="Preview again").click()
    expect(dialog.locator("h3 code")).to_have_text(["later.txt", "src/precious.txt"])
    dialog.get_by_role("button", name="Rewind").click()
    expect(dialog).to_contain_text("Rewound")
    assert (precious.read_text(), later.exists()) == ("precious\n", False)


def test_reload_and_back_keep_the_view_and_a_read_only_server_has_no_buttons(page, site):
    site.wire.call("file_write", path="viewed.txt", content="seen\n")
    site.wire.call("decision_log", node_type="goal", title="Be seen")
    with Wire(site.repo, [*SERVE, "--read-only"]) as second:
        second.call("server_info")
        page.goto(site.address)
        page.fill("#find", "viewed.txt")
        expect(page.locator("#timeline .row")).to_have_count(1)
        row(page, "viewed.txt").click()
        undo = page.locator("#opened").get_by_role("button", name="Undo")
        expect(undo).to_be_visible()
        page.locator(".card", has_text="Be seen").click()
        (change := page.locator("#change-list [data-change]").last).click()
        (tab := page.locator(f'#servers [data-pid="{second.process.pid}"]')).click()
        page.select_option("#kind", "job")
        expect(page.locator("#no-rows")).to_contain_text("No row matches")

        page.reload()
        expect(page.locator("#kind")).to_have_value("job")
        page.go_back()
        expect(row(page, "viewed.txt")).to_have_attribute("aria-selected", "true")
        expect(page.locator("#find")).to_have_value("viewed.txt")
        expect(page.locator("#opened .added code")).to_have_text("+seen")
        expect(page.locator("#decision h3")).to_have_text("Be seen")
        expect(change).to_have_attribute("aria-current", "true")
        expect(tab).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#read-only")).to_be_visible()
        expect(undo).to_be_hidden()
        page.go_back()
        expect(tab).to_have_attribute("aria-pressed", "false")
        expect(undo).to_be_visible()


def test_the_viewed_server_s_end_is_told_with_its_jobs(page, site):
    site.wire.call("shell", command="echo another server")
    with Wire(site.repo) as doomed:
        doomed.call("shell", command="sleep 987", background=True)
        page.goto(f"{site.address}&server={doomed.process.pid}")
        expect(page.locator("#jobs")).to_contain_text("sleep 987")
        expect(page.locator(".row.is-job", has_text="987")).to_be_visible()  # It has been stored.
        doomed.process.kill()
    ended = page.locator("#ended")
    expect(ended).to_contain_text("has ended, and its jobs with it: sleep 987")
    expect(page.locator(".row.is-job", has_text="987")).to_contain_text("ended with its server")
    expect(page.locator("#server:visible, #no-server:visible")).to_have_count(0)
    page.get_by_role("button", name="This server").click()
    expect(page.locator(".row.is-command code")).to_have_text(["sleep 987"])
    ended.get_by_role("button").click()
    expect(page.locator("#server")).to_be_visible()
    expect(ended).to_be_hidden()


def test_the_activity_comes_first_on_small_screens(page, site):
    site.wire.refused("not_found", "file_read", path="a/long/way/down/" * 9 + "small.txt")
    page.goto(site.address)
    for width, height in (1280, 800), (500, 800):
        page.set_viewport_size({"width": width, "height": height})
        newest = page.locator("#timeline .row").first
        expect(newest).to_contain_text("small.txt")
        for part in "time", ".tool", ".what", ".why", ".taken":
            expect(newest.locator(part)).to_be_in_viewport(ratio=0.99)
        newest.click()
        expect(page.locator("#opened .subject")).to_be_in_viewport()
        expect(page.locator("#tree")).not_to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_115th_file_of_a_change_is_found(page, site):
    site.wire.call("shell", command="for n in $(seq 101 220); do echo $n > part$n.txt; done")
    page.goto(site.address)
    page.fill("#find", "part215")
    expect(page.locator("#timeline .row .changed")).to_have_text(["part215.txt and 119 more"])
    page.locator("#timeline .row").click()
    expect(page.locator("#opened .added code")).to_have_text(["+215"])


def test_a_long_name_never_pushes_out_the_count_of_the_other_files(page, site):
    site.wire.call("shell", command=f"touch {'wide' * 30}1 {'wide' * 30}2")
    page.goto(f"{site.address}&find=widewide")
    expect(changed := page.locator("#timeline .changed")).to_contain_text("wide1 and 1 more")
    assert changed.evaluate("(it) => it.scrollWidth == it.clientWidth")


def test_new_rows_move_nothing_that_is_being_read(page, site):
    site.wire.call("file_write", path="held.txt", content="being read\n")
    page.goto(f"{site.address}&find=held")
    (read := row(page, "held.txt")).click()
    expect(page.locator("#opened .added code")).to_have_text("+being read")
    place = read.bounding_box()
    site.wire.call("file_write", path="held-2.txt", content="newer\n")
    site.wire.refused("not_found", "file_read", path="held-3.txt")
    expect(page.locator("#newest")).to_have_text("↑ 2 new rows")
    assert read.bounding_box() == place
    expect(page.locator("#opened .added code")).to_have_text("+being read")
    page.click("#newest")
    expect(row(page, "held-3.txt")).to_be_in_viewport()


def test_ten_thousand_rows_of_earlier_days_are_one_tab_stop_and_a_small_document(page, site):
    noon = datetime.now().replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(days=1)
    times = [noon.timestamp() - 20 * n for n in range(10_000)]
    Store(site.repo).add(
        (
            Entry(f"old {n}", "call", at, "file_read", f"old/{n}.py", state="ok", ended=at)
            for n, at in enumerate(times)
        ),
        Activity(),
        wait=20,
    )
    with page.expect_response("**/activity?*") as first:
        page.goto(f"{site.address}&find=old/")
    assert len(first.value.body()) < 50_000
    expect(page.locator("#day")).to_contain_text("Yesterday")
    expect(row(page, "old/0.py").locator("time")).to_have_text("12:00:00")

    page.focus("#find")
    for key in "Tab", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#opened .subject")).to_have_text("old/2.py")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#opened .subject")).to_have_text("old/1.py")
    page.keyboard.press("Tab")
    expect(page.locator("#close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#opened")).to_be_hidden()

    def is_at_the_end():
        page.keyboard.press("End")
        return "old/9999.py" in page.inner_text("[data-cursor]")

    until(is_at_the_end, timeout=120)
    expect(page.locator("[data-cursor]")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#activity-count")).to_have_text("10,000 rows")
    assert page.locator("#activity *").count() < 1000


def test_a_ticket_opens_the_page_once_and_a_lost_dashboard_gets_advice(page, site, tmp_path):
    opened, program = tmp_path / "opened", tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    program.chmod(0o755)
    status, advice = page.locator("#link"), page.get_by_role("alert")
    others = psutil.Process().children()
    with dashboard(site.repo, env=os.environ | {"BROWSER": str(program)}):
        [process] = set(psutil.Process().children()) - set(others)
        link = until(lambda: opened.exists() and opened.read_text().strip())
        page.goto(link)
        expect(status).to_have_text("Live")
        assert "ticket" not in page.url
        with page.context.new_page() as second:
            second.goto(link)
            expect(second.get_by_role("alert")).to_contain_text("token is missing")

        page.locator("#tree").scroll_into_view_if_needed()
        process.send_signal(signal.SIGSTOP)
        expect(status).to_have_text("Offline")
        expect(advice).to_contain_text("run fg")
        expect(advice).to_be_in_viewport(ratio=1)
        process.send_signal(signal.SIGCONT)
        expect(status).to_have_text("Live")
    expect(advice).to_contain_text("open the new address that it prints")
    expect(advice).to_be_in_viewport(ratio=1)
    page.goto(site.address)  # Another dashboard, on another port.
    expect(status).to_have_text("Live")
