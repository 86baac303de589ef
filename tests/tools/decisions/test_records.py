"""Markdown decision records, imported from a folder."""

import json
import re

import pytest

from loom_tools.decisions.record_layouts import parse
from support.repos import commit, git, write

pytestmark = pytest.mark.slow

CENTS, FLOATS = "adr/0002-cents.md", "adr/0001-floats.md"


def nygard(title, status="Accepted", decision="We will.", day="2024-03-02"):
    return (
        f"# {title}\n\nDate: {day}\n\n## Status\n\n{status}\n\n"
        f"## Context\n\nWhy {title}?\n\n## Decision\n\n{decision}\n"
    )


@pytest.fixture
def shop(repo):
    files = {
        "cart.py": "def total():\n    pass\n",
        "api/pay.py": "pay = 1\n",
        "tax.py": "tax = 2\n",
    }
    commit(repo, {**files, FLOATS: nygard("1. Floats"), CENTS: nygard("2. Cents", "Proposed")})
    return repo


@pytest.fixture
def take(cli):
    return lambda project, **more: cli(project, "import", project / "adr", **more)


@pytest.fixture
def standings(cli):
    def standings(project):
        found = re.findall(r'(\w+) \w{10} \((\w+).*?\): "(.*?)"', cli(project, "list"))
        return sorted(f"{title}: {standing} {kind}" for kind, standing, title in found)

    return standings


@pytest.fixture
def exchange(cli, tmp_path):
    def exchange(one, other):
        for source, target in (one, other), (other, one):
            cli(source, "export", "--force", tmp_path / "lines")
            cli(target, "import", tmp_path / "lines")
        assert cli(one, "export") == cli(other, "export")

    return exchange


def test_each_layout_gives_its_status_and_what_it_supersedes():
    for text, expected in {
        nygard("3. T", "Accepted\n\nSupercedes [1. A](1-a.md)\nSupersedes [B](2-b.md)"): (
            "active", ["1-a.md", "2-b.md"], [],
        ),
        nygard("T", "~~Accepted~~ Superseded by\n[A part](4-a.md)"): ("superseded", [], ["4-a.md"]),
        nygard("T", "- 2024-01-01: Accepted\n- 2025-01-01: Deprecated"): ("abandoned", [], []),
        nygard("T", "Accepted\n\nPartially superseded by ADR-4"): ("active", [], []),
        nygard("T", "Superseded by 0008 (2026-10-01)"): ("superseded", [], [8]),
        nygard("T", "Mulling"): ("", [], []),
        "# T\n\n* Status: rejected\n\n## Links\n\n* Supersedes ADR-1 and ADR 2": (
            "abandoned", [1, 2], [],
        ),
        '---\nstatus: "superseded by ADR-0014"\n---\n# T': ("superseded", [], [14]),
        "---\ntitle: T\nstatus: on hold\nsupersedes: [0010, 2]\n---": ("undecided", [10, 2], []),
        "+++\ntitle = 'T'\nstatus = 'draft'\n+++\n": ("undecided", [], []),
        "ADR-003: T\n===\n\n**Status:** Draft\n**Supersedes:** none": ("undecided", [], []),
        "# T\n\n| Field | Value |\n|-|-|\n| Status | Rejected |": ("abandoned", [], []),
        "# T\n\n## Decision Outcome\n\n```\n## Status\nRejected\n```": ("active", [], []),
    }.items():  # fmt: skip
        record = parse("0003-t.md", text)
        assert record.title == "T", text
        assert (record.standing, record.supersedes, record.superseded_by) == expected, text
        assert parse("0003-t.md", "\ufeff" + text.replace("\n", "\r\n")) == record


def test_a_record_is_quoted_on_the_files_that_it_names(shop, take, loom, ask):
    decision = (
        "Round in `cart.py::total`, in api/ and in [tax](../tax.py#L1). Not `.env`, a/b or /."
    )
    write(shop, {CENTS: nygard("2. Céntimos", decision=decision).encode("utf-16"), ".env": "a"})
    assert take(shop) == "2 records: 2 added, 0 updated, 0 unchanged.\n"
    read = loom.call("file_read", path="api/pay.py")
    assert '"Céntimos" - "Round in' in read and f"(quoted from {CENTS})" in read
    assert "files: api/**, cart.py::total, tax.py\n" in ask("for_path", path="tax.py")


def test_importing_again_follows_every_change_and_only_changes(shop, take, cli, standings):
    take(shop)
    assert standings(shop) == ["Cents: active option", "Floats: active decision"]
    before = cli(shop, "export")
    write(shop, {FLOATS: nygard("1. Floats").replace("\n", "\r\n")})
    assert "0 added, 0 updated, 2 unchanged" in take(shop)
    assert cli(shop, "export") == before
    write(shop, {CENTS: nygard("2. Cents", "Accepted\n\nSupersedes 1", day="2025-01-01")})
    assert "0 added, 1 updated" in take(shop)
    assert standings(shop) == ["Cents: active decision", "Floats: superseded decision"]
    (shop / CENTS).unlink()
    write(shop, {"adr/0002-pence.md": nygard("2. Pence", "Rejected", "All new words here.")})
    assert "0 added, 1 updated" in take(shop)
    assert standings(shop) == ["Floats: active decision", "Pence: abandoned decision"]
    (shop / FLOATS).unlink()
    assert f"{FLOATS} is gone" in take(shop)


def test_a_superseded_record_stays_so_when_its_file_is_deleted(shop, take, standings):
    write(shop, {CENTS: nygard("2. Cents"), FLOATS: nygard("1. Floats", "Superseded by 2")})
    take(shop)
    (shop / FLOATS).unlink()
    assert take(shop) == "1 record: 0 added, 0 updated, 1 unchanged.\n"
    assert "Floats: superseded decision" in standings(shop)


def test_a_rename_is_followed_without_git(project, take, standings):
    write(project, {FLOATS: nygard("1. Floats")})
    take(project)
    (project / FLOATS).rename(project / "adr/0009-doubles.md")
    assert "0 added, 1 updated" in take(project)
    assert standings(project) == ["Floats: active decision"]


def test_an_edit_neither_confirms_a_stale_record_nor_revives_one(shop, take, loom, ask):
    write(shop, {FLOATS: nygard("Floats", decision="See `tax.py`.")})
    take(shop)
    write(shop, {"tax.py": "tax = 3\n", FLOATS: nygard("Floats", decision="Read `tax.py`.")})
    take(shop)
    loom.call("decision_log", id=ask("stale").split()[1], status="abandoned")
    write(shop, {FLOATS: nygard("Floats", decision="Do read `tax.py`.")})
    take(shop)
    assert "(abandoned)" in ask("search", search_term="floats")


@pytest.mark.parametrize("late_one_is_behind", [False, True])
def test_clones_that_import_at_different_times_agree(
    shop, tmp_path, take, standings, exchange, late_one_is_behind
):
    old = tmp_path / "old"
    git(tmp_path, "clone", "-q", shop, old)
    if not late_one_is_behind:
        take(old)
    git(shop, "mv", "adr", "moved")
    commit(shop, {})
    git(shop, "mv", "moved/0002-cents.md", "moved/0007-whole-numbers.md")
    commit(shop, {})
    git(shop, "mv", "moved", "adr")
    commit(shop, {})
    superseding = nygard("7. Cents", "Accepted\n\nSupersedes 1", day="2025-05-05")
    commit(shop, {"adr/0007-whole-numbers.md": superseding, CENTS: nygard("2. Another")})
    take(shop)
    take(old)
    exchange(shop, old)
    assert standings(old) == [
        "Another: active decision",
        "Cents: active decision",
        "Floats: superseded decision",
    ]
    assert "3 unchanged" in take(shop)


def test_clones_that_share_a_file_merge_their_imports(shop, tmp_path, take, cli, standings):
    cli(shop, "share")
    commit(shop, {})
    git(tmp_path, "clone", "-q", shop, other := tmp_path / "other")
    commit(shop, {CENTS: nygard("2. Cents", "Accepted\n\nSupersedes 1", day="2025-01-01")})
    for each in shop, other:
        take(each)
        commit(each, {})
    git(other, "pull", "-q", "--no-edit", "--no-rebase", shop, "HEAD")
    assert standings(other) == ["Cents: active decision", "Floats: superseded decision"]
    assert f"(quoted from {CENTS})" in cli(other, "briefing")
    assert "2 unchanged" in take(other)


def test_a_second_node_from_a_shallow_clone_is_superseded(
    shop, tmp_path, take, standings, exchange
):
    git(shop, "mv", FLOATS, "adr/0005-doubles.md")
    commit(shop, {})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{shop}", shallow := tmp_path / "shallow")
    for _ in range(2):
        take(shop)
        take(shallow)
        exchange(shop, shallow)
    for each in shop, shallow:
        assert standings(each)[1:] == ["Floats: active decision", "Floats: superseded decision"]
        assert "2 unchanged" in take(each)


def test_records_may_merge_and_split_but_conflict_with_a_logged_successor(
    shop, take, log, ask, cli
):
    take(shop)
    mine = log(
        "Mine", parent_id=ask("search", search_term="floats").split()[1], edge_type="supersedes"
    )
    both = "Accepted\n\nSupersedes 1, 2"
    write(shop, {"adr/0003-a.md": nygard("Alpha", both), "adr/0004-b.md": nygard("Beta", both)})
    assert take(shop).count("conflict:") == 1
    alpha = ask("search", search_term="alpha")
    assert mine in alpha.splitlines()[0] and alpha.count("\n  supersedes ") == 2
    assert cli(shop, "graph").count("|supersedes|") == 5


def test_what_is_skipped_or_cut_is_said(shop, take, standings):
    files = {
        "README.md": ("# Index", "it is an index"),
        "adr-template.md": (nygard("Title"), "it is a template"),
        "notes.md": ("# Notes", "it has no status"),
        "picture.png": ("", "it is not Markdown"),
        "0003-empty.md": ("", "it has no title"),
        "0004-broken.md": ("---\na: [\n---\n# A", "its front matter cannot be read"),
        "0005-huge.md": ("# A\n" + "a" * (1 << 20), "it is over 1 MiB"),
        "0006-long.md": (nygard("Long", decision="a " * 6000), "was cut at 10,000"),
        "0007-odd.md": (nygard("Odd", "Mulling"), 'has the unknown status "Mulling"'),
        "0008-lost.md": (nygard("Lost", "Superseded by ADR-99"), "refers to 99, which is no"),
        "0010-hen.md": (nygard("Hen", "Supersedes 11"), "is not taken to supersede"),
        "0011-egg.md": (nygard("Egg", "Supersedes 10"), ", which supersedes it"),
    }
    write(shop, {f"adr/{name}": text for name, (text, _) in files.items()})
    said = take(shop)
    for name, (_, why) in files.items():
        assert re.search(f"{name}:? ?{why}", said), name
    assert {"Lost: abandoned decision", "Egg: active decision"} < set(standings(shop))


def test_a_wrong_folder_or_a_damaged_line_is_refused(shop, take, cli):
    assert "has no decision records" in cli(shop, "import", shop / "api", code=1)
    assert "name its folder" in cli(shop, "import", shop / CENTS, code=1)
    take(shop)
    line = json.loads(cli(shop, "export").splitlines()[0])
    write(shop, {"bad": json.dumps(line | {"record": {"path": 1}})})
    assert "record is damaged" in cli(shop, "import", shop / "bad", code=1)
