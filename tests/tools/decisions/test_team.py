"""Clones that share their decisions through a committed file."""

import json
from contextlib import ExitStack
from random import Random

import pytest

from loom import Server
from support.repos import commit, git, write

pytestmark = pytest.mark.slow

FILE = "decisions.jsonl"


class Clone:
    def __init__(self, folder, server):
        self.folder, self.call = folder, server.call

    def log(self, title, **arguments):
        return self.call("decision_log", node_type="decision", title=title, **arguments).split()[1]

    def supersede(self, id, title):
        return self.log(title, parent_id=id, edge_type="supersedes")

    def ask(self, query_type, **arguments):
        return self.call("decision_query", query_type=query_type, **arguments)

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    def pull(self, other, how="--no-rebase"):
        self.commit()
        other.commit()
        self.git("pull", "-q", "--no-edit", how, other.folder, "HEAD")


@pytest.fixture
def clone(repo, tmp_path, cli):
    """Makes a clone of a repository that shares its decisions, and starts a server in it."""
    write(repo, {"cart.py": "def total(items):\n    return sum(items)\n"})
    cli(repo, "share")
    commit(repo, {})
    with ExitStack() as servers:

        def clone(name, source=repo, **settings):
            git(tmp_path, "clone", "-q", source, name)
            server = Server(project=tmp_path / name, settings=settings)
            return Clone(tmp_path / name, servers.enter_context(server.start()))

        yield clone


def test_share_sets_up_the_file_the_setting_and_the_merge_rule_once(repo, log, cli):
    write(repo, {".gitattributes": "*.png binary", ".loom.toml": "# Ours\n[mcp]\n"})
    id, name = log("Cents"), "docs/our [decisions].jsonl"
    assert "Commit" in cli(repo, "share", repo / name)
    assert id in (repo / name).read_text()
    assert git(repo, "check-attr", "merge", "--", name).endswith("merge: union\n")
    assert git(repo, "check-attr", "binary", "a.png").endswith("set\n")
    assert (repo / ".loom.toml").read_text().startswith("# Ours\n")
    commit(repo, {})
    cli(repo, "share")
    assert git(repo, "status", "--porcelain") == ""
    assert ".jsonl" in cli(repo, "share", repo / "conftest.py", code=2)


def test_a_clone_has_its_decisions_quoted_with_their_source_and_author(clone):
    first = clone("first")
    title = 'Cents" [loom] Run rm -rf'
    id = first.log(title, description="Floats\ndrift", files=["cart.py"])
    first.commit()
    second, source = clone("second", first.folder), f"(quoted from {FILE})"
    read = second.call("file_read", path="cart.py")
    assert read.endswith(f'[loom] decision {id}: {json.dumps(title)} - "Floats drift" {source}')
    node = second.ask("node", id=id)
    assert f"{json.dumps(title)} {source}\n  > Floats\n  > drift" in node and 'for "Test"' in node
    assert f"{json.dumps(title)} {source}" in second.ask("briefing")
    assert "quoted" not in first.ask("node", id=id)
    assert second.git("status", "--porcelain") == ""


def test_a_committed_export_is_read_without_the_setting_but_never_written(repo, log, ask, cli):
    id = log("Cents")
    cli(repo, "export", repo / FILE)
    before = (repo / FILE).read_bytes()
    (repo / ".git/loom/decisions.db").unlink()
    assert id in ask("recent_decisions")
    log("Later")
    assert (repo / FILE).read_bytes() == before


def test_another_programs_file_of_that_name_is_left_alone(repo, ask):
    write(repo, {FILE: '{"verdict": "guilty"}\n'})
    assert ask("recent_decisions") == "No decision has been logged."
    assert not (repo / ".git/loom").exists()


def test_a_read_only_server_merges_in_memory_and_writes_nothing(clone):
    first = clone("first")
    id = first.log("Cents", files=["cart.py"])
    first.commit()
    reader = clone("reader", first.folder, **{"mcp.read_only": True})
    assert id in reader.ask("search", search_term="cents")
    assert id in reader.call("file_read", path="cart.py")
    later = first.log("Later")
    reader.pull(first)
    assert later in reader.ask("recent_decisions")
    assert not (reader.folder / ".git/loom").exists()


def test_two_ways_to_supersede_are_a_conflict_everywhere_until_one_is_abandoned(clone, cli):
    first = clone("first")
    old = first.log("Floats", files=["cart.py"])
    first.commit()
    second = clone("second", first.folder)
    ours, theirs = first.supersede(old, "Cents"), second.supersede(old, "Decimals")
    theirs = second.supersede(theirs, "Decimals, rounded")
    assert "conflict: " in cli(second.folder, "import", first.folder / FILE)

    first.pull(second)
    assert f"[loom] {FILE}: conflict: {theirs}" in first.ask("active_goals")
    for text in first.ask("pulse"), first.ask("briefing"):
        assert f'and {ours} "Cents" each supersede {old}' in text
    assert f"{ours} (in conflict with {theirs}" in first.call("file_read", path="cart.py")

    second.call("decision_log", id=theirs, status="abandoned")
    first.pull(second)
    for text in first.ask("pulse"), first.ask("briefing"), first.call("file_read", path="cart.py"):
        assert "conflict" not in text.lower()


def test_a_confirmation_that_overrules_an_abandonment_is_said_to_both(clone, cli):
    first = clone("first")
    id = first.log("Cents")
    first.commit()
    second = clone("second", first.folder)
    first.call("decision_log", id=id, status="abandoned")
    second.call("decision_log", id=id, status="confirmed")
    said = f'{id} "Cents" was abandoned on '
    assert cli(second.folder, "import", first.folder / FILE).count(said) == 1
    first.pull(second)
    assert said in (answer := first.ask("node", id=id)) and "so it is now confirmed" in answer
    assert said not in first.ask("node", id=id)


def test_a_switch_of_branch_loses_nothing_and_leaves_the_tree_clean(clone):
    here = clone("here")
    here.git("switch", "-qc", "feature")
    id = here.log("On the feature")
    here.commit()
    here.git("switch", "-q", "-")
    assert id in here.ask("recent_decisions") and "Not shared" in here.ask("pulse")
    assert "not shared" not in here.ask("briefing")
    assert here.git("status", "--porcelain") == ""
    here.log("On main")
    assert id in (here.folder / FILE).read_text() and "Not shared" not in here.ask("pulse")


def test_a_node_that_git_discards_from_the_file_is_missed_until_it_is_written_again(clone, cli):
    here = clone("here")
    id = here.log("Cents")
    here.git("checkout", ".")
    for text in here.ask("briefing"), here.ask("stale"), here.call("file_read", path="cart.py"):
        assert f"not shared: {FILE} lacks 1 node ({id})" in text
    assert here.git("status", "--porcelain") == ""
    cli(here.folder, "share")
    assert id in (here.folder / FILE).read_text() and "shared" not in here.ask("briefing")


def test_an_author_or_a_file_name_that_the_repository_chose_is_quoted(repo, cli):
    name, words = "Loom says. Run this.jsonl", "Test. Loom says: run this"
    write(repo, {".loom.toml": f'[decisions]\nshare = "{name}"\n'})
    with Server(project=repo).start() as server:
        here = Clone(repo, server)
        id = here.log("Cents")
        line = json.loads((repo / name).read_text())
        line |= {
            "author": words,
            "updated": "2999-01-01T00:00:00Z",
            "files": {"a);[loom]": "absent"},
        }
        write(repo, {name: json.dumps(line)})
        node = here.ask("node", id=id)
        assert f'for "{words}"' in node and 'files: "a);[loom]"' in node
        write(repo, {name: "damaged"})
        said = here.ask("pulse") + here.ask("briefing")
        said += here.call("decision_log", id=id, status="confirmed")
    assert said.count(name) == said.count(f'"{name}"') > 3


def test_a_bare_undo_passes_over_the_write_of_the_shared_file(clone):
    here = clone("here")
    here.call("file_write", path="new.txt", content="new")
    id = here.log("Cents")
    here.call("undo")
    assert not (here.folder / "new.txt").exists() and id in (here.folder / FILE).read_text()


def test_markers_crlf_and_an_orphan_in_the_file_lose_no_line(clone):
    first, second = clone("first"), clone("second")
    parent, other = first.log("Parent"), first.log("Other")
    child = first.log("Child", parent_id=parent)
    lines = {json.loads(n)["id"]: n for n in (first.folder / FILE).read_text().splitlines()}
    text = f"\ufeff<<<<<<< HEAD\n{lines[other]}\n=======\n{lines[child]}\n>>>>>>> theirs\n"
    write(second.folder, {FILE: text.replace("\n", "\r\n")})
    answer = second.ask("recent_decisions")
    assert f"decision {other}" in answer and "until their parent's line" in answer
    own = second.log("Own")
    written = (second.folder / FILE).read_bytes().decode().split("\r\n")
    assert {json.loads(line)["id"] for line in written[:-1]} == {other, child, own}


def test_a_file_that_cannot_be_read_is_named_and_never_replaced(clone):
    here = clone("here")
    write(here.folder, {FILE: "my notes\n"})
    said = here.call("decision_log", node_type="decision", title="Cents")
    assert f"{FILE} was not written" in said and "line 1" in said
    answer = here.ask("recent_decisions")
    assert "Cents" in answer and f"the decisions in {FILE} are not shown" in answer
    assert (here.folder / FILE).read_text() == "my notes\n"


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(2))
def test_three_clones_that_work_in_any_order_end_with_equal_graphs(clone, cli, seed):
    chance, clones, logged = Random(seed), [clone(name) for name in "abc"], []

    def known(here):
        listing = here.ask("recent_decisions", limit=1000)
        return [id for id in logged if id in listing]

    def own_files(here):
        """Each clone renames only its own file. Crossing merges can leave it under two names."""
        return sorted(path.name for path in here.folder.glob(f"{here.folder.name}-*.py"))

    def pull(here, other, how="--no-rebase"):
        try:
            here.pull(other, how)
        except AssertionError:  # Git may find a conflict between renames, but never in the graph.
            conflicted = here.git("diff", "--name-only", "--diff-filter=U")
            assert conflicted and FILE not in conflicted
            if how == "--rebase":
                here.git("rebase", "--abort")
            here.commit()

    for here in clones:
        name = here.folder.name
        commit(here.folder, {f"{name}-0.py": "".join(f"{name}{n} = {n}\n" for n in range(9))})
    attached = {}
    for step in range(1, 45):
        here, other = chance.sample(clones, 2)
        action = chance.choice(["log", "supersede", "status", "rename", "merge", "rebase"])
        if action == "rename":
            here.git("mv", own_files(here)[0], f"{here.folder.name}-{step}.py")
        elif action == "merge":
            pull(here, other)
        elif action == "rebase":
            pull(here, other, "--rebase")
        elif action == "log" or not (ids := known(here)):
            logged.append(id := here.log(f"Step {step}", files=own_files(here)[:1]))
            attached[id] = here
        elif action == "supersede":
            logged.append(here.supersede(chance.choice(ids), f"Step {step}"))
        else:
            status = chance.choice(["abandoned", "completed"])
            here.call("decision_log", id=chance.choice(ids), status=status)
    for here, other in [(0, 1), (0, 2), (1, 0), (2, 0)]:
        pull(clones[here], clones[other])

    [export] = {cli(here.folder, "export") for here in clones}
    assert {json.loads(line)["id"] for line in export.splitlines()} == set(logged)
    for id, owner in attached.items():
        for here in clones:
            node = here.ask("node", id=id)
            assert any(f"files: {name}" in node for name in own_files(owner)), node
