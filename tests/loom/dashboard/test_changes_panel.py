"""The changes panel, in Chromium."""

import re
import subprocess
from pathlib import Path

import pytest

from support.command import LOOM
from support.wire import Wire

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

HOSTILE = "<img src=x onerror=alert(1)><marquee>&amp;"


def look_for(page, site, text):
    page.goto(site.address)
    page.fill("#change-search", text)


def test_a_long_diff_is_counted_whole_and_opens_to_its_last_line(page, site):
    lines = "".join(f"line {n}\n" for n in range(1, 350)) + "x" * 300 + HOSTILE + "\n"
    site.wire.call("file_write", path="long.txt", content=lines)
    site.wire.call("shell", command="rm long.txt")
    look_for(page, site, "rm long")
    expect(page.locator("#diff h3")).to_have_text("long.txtdeleted+0 \N{MINUS SIGN}350")
    expect(page.locator("#diff .rest")).to_contain_text("Not shown: 231 more lines")
    page.get_by_role("button", name="Show the whole diff").click()
    expect(page.locator("#diff .removed")).to_have_count(350)
    expect(page.locator("#diff .removed code").last).to_have_text("-" + "x" * 300 + HOSTILE)
    expect(page.locator("#diff .rest, main img, marquee")).to_have_count(0)


def test_a_huge_diff_comes_in_pages_and_a_shortened_line_is_owned_up_to(page, site):
    site.wire.call("shell", command="seq 2500 > huge.txt; printf '%0999d\\n' 7 > wide.txt")
    look_for(page, site, "seq 2500")
    huge, wide = (page.locator(f'#diff [data-key="{name}.txt"]') for name in ("huge", "wide"))
    expect(wide.locator(".rest")).to_contain_text("Long lines are shortened")
    huge.get_by_role("button").click()
    expect(huge.locator(".rest")).to_contain_text("Not shown: 501 more lines")
    huge.get_by_role("button").click()
    expect(huge.locator(".added")).to_have_count(2500)
    expect(huge.locator(".added").last).to_have_text("2500+2500")


def test_a_rename_is_one_file(page, site):
    site.wire.call("file_write", path="before.txt", content="kept\n")
    site.wire.call("shell", command="mv before.txt after.txt")
    look_for(page, site, "mv before")
    expect(page.locator("#diff h3")).to_have_text(["before.txt → after.txtrenamed"])
    expect(page.locator("#change-list :is(code, small)")).to_have_text(["before.txt → after.txt"])
    changed = page.locator("#timeline .row", has_text="mv before").locator(".changed")
    expect(changed).to_have_text("before.txt → after.txt")


def test_the_newest_diff_and_its_command_stay_while_a_write_comes(page, site):
    site.wire.call("file_write", path="first.txt", content="being read\n")
    page.goto(site.address)
    expect(page.locator("#diff .added code")).to_have_text("+being read")
    shown = page.locator("#diff").inner_text()
    site.wire.call("file_write", path="second.txt", content="newer\n")
    expect(page.locator("#change-list button").first).to_contain_text("second.txt")
    expect(page.locator('#change-list [aria-current="true"]')).to_contain_text("first.txt")
    assert page.locator("#diff").inner_text() == shown

    page.locator('#change-list [tabindex="0"]').press("ArrowUp")
    expect(page.locator("#diff .added code")).to_have_text("+newer")
    page.locator("#change-list button", has_text="first.txt").click()
    page.reload()
    expect(page.locator("#diff .added code")).to_have_text("+being read")
    page.go_back()
    expect(page.locator("#diff .added code")).to_have_text("+newer")


def test_the_115th_file_of_a_change_is_found_and_the_rest_can_be_reached(page, site):
    site.wire.call(
        "shell", command="mkdir many; for n in $(seq 101 220); do echo $n >many/f$n; done"
    )
    look_for(page, site, "F215")
    expect(page.locator("#change-list button")).to_contain_text(["many/f215"])
    expect(page.locator("#diff .added code")).to_have_text(["+215"])
    expect(page.locator("#diff")).to_contain_text("The filter leaves out 119 files")
    page.reload()
    expect(page.locator("#change-search")).to_have_value("F215")

    page.fill("#change-search", "many/")
    expect(page.locator("#diff .rest")).to_contain_text("Not shown: 20 more files")
    page.get_by_role("button", name="Show more files").click()
    expect(page.locator("#diff h3")).to_have_count(120)


def test_the_command_is_above_the_diff_and_works_from_any_folder(page, site, tmp_path):
    (odd := tmp_path.resolve() / "it's $HOME; a `folder`").mkdir()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with Wire(odd) as wire:
        wire.call("file_write", path="a.txt", content="text\n" * 100)
        page.goto(site.address)
        page.select_option("#projects", label=str(odd))
    expect(page.locator("#diff h3")).to_contain_text("a.txt")
    command = page.locator("#diff code", has_text=re.compile("^loom undo"))
    assert command.bounding_box()["y"] < page.locator("#diff h3").bounding_box()["y"]
    page.locator("#diff").get_by_role("button", name="Copy").click()
    expect(page.locator("#diff").get_by_role("button", name="Copy", exact=True)).to_have_count(0)
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == command.inner_text()
    script = f'PATH="{Path(LOOM).parent}:$PATH"; {copied}'
    subprocess.run(["sh", "-c", script], cwd=site.repo, check=True, capture_output=True)
    assert not (odd / "a.txt").exists()
    expect(command).to_contain_text("loom undo redo ")


def test_an_earlier_day_s_change_shows_its_time_of_day(page, site):
    site.wire.call("file_write", path="dated.txt", content="\n")
    look_for(page, site, "dated.txt")
    expect(page.locator("#change-list code")).to_have_text(["dated.txt"])
    time_of_day = page.locator("#change-list time").inner_text()
    page.clock.set_fixed_time(page.evaluate("Date.now() / 1000 + 86400"))
    page.reload()
    expect(page.locator("#change-list time")).to_have_text(re.compile(rf"\d{{4}} {time_of_day}$"))
