"""The decisions panel, in Chromium. The tests share a project of 2,000 decisions."""

import pytest

from loom.cli.decisions import open_project
from loom_tools.memory.fingerprints import ABSENT
from loom_tools.memory.node import Node, now
from loom_tools.memory.opening import writing

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

HOSTILE = "<img src=x onerror=alert(1)><marquee>&amp;"
LONG = "A reason.\n" * 200

CLEAR_OF_THE_HEADER = """(card) => {
    const { left, top, bottom } = card.getBoundingClientRect();
    const isOnTop = (y) => card.contains(document.elementFromPoint(left + 20, y));
    return isOnTop(top + 2) && isOnTop(bottom - 2);
}"""


def node(n, title, parent=None, edge="leads_to", why="", files=()):
    kind, above, edge = ("decision", f"{parent:010}", edge) if parent else ("goal", None, None)
    made, named = now(), dict.fromkeys(files, ABSENT)
    return Node(f"{n:010}", kind, title, why, None, above, edge, "active", made, made, files=named)


@pytest.fixture(scope="module", autouse=True)
def decisions(shared_site):
    """61 goals. The first has a wide fan and a long chain, and 21 of its decisions name a file."""
    nodes = [node(n, f"Goal {n}") for n in range(1, 62)]
    nodes += [node(n, f"Choice {n}", 1, files=[HOSTILE]) for n in range(62, 83)]
    nodes += [node(n, f"Step {n}", 1 if n < 1000 else n - 1) for n in range(83, 1997)]
    nodes += [
        node(1997, "Zeppelins", 1996, why=LONG),
        node(1998, "Walruses", 1996, why=LONG),
        node(1999, HOSTILE, 83, "supersedes"),
        node(2000, "Its rival", 83, "supersedes"),
    ]
    with writing(open_project(shared_site.repo)[0]) as graph:
        for each in nodes:
            graph.put(each)


@pytest.fixture
def page(page, site):
    page.goto(site.address)
    expect(page.locator("#decision-count")).to_have_text("2,000 nodes")
    return page


def test_stale_decisions_and_conflicts_are_marked_and_have_filters(page, site):
    stale, conflicts = (page.locator(f'[data-only="{name}"]') for name in ("stale", "conflict"))
    expect(stale).to_have_text("Stale0")
    (site.repo / HOSTILE).write_text("new\n")
    expect(stale).to_have_text("Stale21", timeout=60_000)
    stale.click()
    expect(page.locator("#decision-list .tag")).to_have_text(["stale"] * 21)
    page.locator("#decision-list").get_by_text("Choice 70").click()
    page.reload()
    expect(page.locator("#decision-count")).to_have_text("21 of 2,000 nodes")
    expect(page.locator("#chosen-card .tag")).to_have_text("stale")
    expect(page.locator("#decision")).to_contain_text(f'Stale: "{HOSTILE}" was created since')

    conflicts.click()
    expect(page.locator("#decision-list .tag")).to_have_text(["conflict"] * 2)
    page.locator("#decision-list").get_by_text("Its rival").click()
    page.locator("#decision").get_by_role("button", name=HOSTILE).click()
    expect(page.locator("#decision h3")).to_have_text(HOSTILE)
    expect(page.locator("main img, marquee")).to_have_count(0)
    page.go_back()
    expect(page.locator("#decision h3")).to_have_text("Its rival")


@pytest.mark.parametrize("width", [1280, 500])
def test_the_decisions_are_one_tab_stop_and_the_arrow_keys_keep_the_choice_in_view(page, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.locator("#decision-search").press("Tab")
    expect(page.locator("#graph")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#decisions :focus")).to_have_count(0)
    page.keyboard.press("Shift+Tab")
    for key, title in [
        ("ArrowDown", "Goal 61"),
        ("ArrowDown", "Goal 60"),
        ("End", "Walruses"),
        ("ArrowLeft", "Step 1996"),
        ("ArrowRight", "Zeppelins"),
        ("ArrowUp", "Step 1996"),
        ("Home", "Goal 61"),
    ]:
        page.evaluate("scrollBy(0, 250)")
        page.keyboard.press(key)
        expect(page.locator("#decision h3")).to_have_text(title)
        assert page.locator("#chosen-card").evaluate(CLEAR_OF_THE_HEADER)
    expect(page.locator("#graph")).to_be_focused()


def test_enter_waits_for_a_pasted_search_and_a_second_decision_opens_at_its_top(page):
    page.fill("#decision-search", "zeppelins")
    expect(page.locator("#decision-count")).to_have_text("1 of 2,000 nodes")
    page.keyboard.press("Enter")
    expect(page.locator("#decision h3")).to_have_text("Zeppelins")
    assert page.locator("#decision").evaluate("(it) => { it.scrollTop = 999; return it.scrollTop }")

    page.locator("#decision-search").evaluate("""(box) => {
        box.value = "walruses";
        box.dispatchEvent(new Event("input"));
        box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }""")
    expect(page.locator("#decision h3")).to_have_text("Walruses")
    assert page.locator("#decision").evaluate("(it) => it.scrollTop") == 0


def test_two_thousand_decisions_make_a_small_document_and_a_small_answer(page):
    with page.expect_response(lambda it: "/decisions?" in it.url and it.status == 200) as answer:
        page.reload()
    assert len(answer.value.body()) < 2000 * 200
    page.fill("#decision-search", "step")
    expect(page.locator("#decision-count")).to_have_text("1,914 of 2,000 nodes")
    expect(page.locator("#decision-list")).to_contain_text("the other 1,814")
    assert page.locator("#decisions *").count() < 800
