import itertools
import json
import subprocess

import pytest

from loom import Server
from support.command import LOOM
from support.repos import git, write

pytestmark = pytest.mark.slow

A, B, C = "a" * 10, "b" * 10, "c" * 10


def line(id, day=1, **fields):
    node = {
        "format": 1,
        "id": id,
        "type": "decision",
        "title": "Café",
        "description": "",
        "status": "active",
        "created": "2025-01-01T00:00:00Z",
        "updated": f"2025-01-0{day}T00:00:00Z",
        "client": "test",
        "files": {},
    }
    return json.dumps(node | fields, ensure_ascii=False) + "\n"


@pytest.fixture
def load(tmp_path, cli):
    """Imports this text or these bytes into a project."""

    def load(project, content, code=0):
        project.mkdir(exist_ok=True)
        write(tmp_path, {"in.jsonl": content})
        return cli(project, "import", tmp_path / "in.jsonl", code=code)

    return load


def test_two_clones_that_both_moved_on_converge_through_a_git_merge(repo, tmp_path, loom, log, cli):
    def share(folder):
        cli(folder, "export", folder / "d.jsonl")
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Share")

    write(repo, {".gitattributes": "d.jsonl merge=union\n", "a": "1"})
    old = log("Old", files=["a"])
    share(repo)
    clone = tmp_path / "clone"
    git(repo, "clone", "-q", repo, clone)
    cli(clone, "import", clone / "d.jsonl")
    log("New", parent_id=old, edge_type="supersedes")
    loom.call("decision_log", id=old, status="completed")
    with Server(project=clone).start() as theirs:
        theirs.call("decision_log", id=old, status="confirmed")
        theirs.call("decision_log", node_type="goal", title="Theirs")
    share(repo)
    share(clone)
    git(clone, "pull", "-q", "--no-rebase", "--no-edit")

    assert "import" in cli(clone, "export", clone / "d.jsonl", code=1)
    assert cli(repo, "import", clone / "d.jsonl") == "1 added, 1 updated, 1 already known.\n"
    assert cli(clone, "import", clone / "d.jsonl") == "1 added, 0 updated, 2 already known.\n"
    lines = cli(repo, "export").splitlines()
    assert lines == sorted(lines) == cli(clone, "export").splitlines()
    assert f"{old} (superseded)" in cli(clone, "list")


def test_the_order_of_imports_makes_no_difference(tmp_path, load, cli):
    versions = [line(A), line(A, 2, status="abandoned"), line(A, 2, status="completed")]
    exports = set()
    for number, order in enumerate(itertools.permutations(versions)):
        for version in order:
            load(tmp_path / str(number), version)
        exports.add(cli(tmp_path / str(number), "export"))
    [export] = exports
    assert json.loads(export)["status"] == "completed"


def test_importing_again_changes_no_byte_even_with_crlf_and_a_bom(repo, load):
    text = line(A, parent=B, edge="chosen") + line(B)
    load(repo, text)
    before = (repo / ".git/loom/decisions.db").read_bytes()
    for again in text, "\ufeff" + text.replace("\n", "\r\n\r\n"):
        assert load(repo, again) == "0 added, 0 updated, 2 already known.\n"
    assert (repo / ".git/loom/decisions.db").read_bytes() == before


def test_an_update_beats_a_version_from_a_clock_that_ran_ahead(project, loom, load, cli):
    ahead = line(A, updated="2999-01-01T00:00:00Z")
    load(project, ahead)
    loom.call("decision_log", id=A, status="abandoned")
    load(project, ahead)
    assert "(abandoned)" in cli(project, "list")


def test_a_bad_import_names_the_fault_and_stores_none_of_it(project, load, cli):
    for bad, said in {
        "<<<<<<< HEAD\n": "line 2: This is a merge conflict",
        "{\n": "line 2: This is not JSON",
        "[]\n": "not a node",
        line(B, format=3): "Upgrade Loom",
        line(B, titel="x"): "'titel' is not a field",
        line(B, title=None): "title is missing",
        line('x"]'): "id cannot be",
        line(B, confidence=True): "confidence cannot be",
        line(B, created="yesterday"): "created cannot be",
        line(B, files={"../x": "0"}): "files cannot hold",
        line(B, parent=A): "parent and edge",
        line(B, parent=C, edge="chosen"): "is missing",
        line(B, parent=C, edge="chosen") + line(C, parent=B, edge="chosen"): "own ancestor",
        line(A, created="2024-01-01T00:00:00Z"): "Two different nodes",
    }.items():
        assert said in load(project, line(A) + bad, code=1)
    assert "UTF-8" in load(project, line(A).encode("utf-16"), code=1)
    assert "cannot be read" in cli(project, "import", project / "gone", code=2)
    assert cli(project, "export") == ""


def test_an_import_is_refused_when_read_only(project, load, monkeypatch):
    monkeypatch.setenv("LOOM_READ_ONLY", "1")
    assert load(project, line(A), code=1).startswith("error[read_only]")


def test_an_export_replaces_another_kind_of_file_only_by_force(project, cli):
    write(project, {"notes": "mine\n"})
    assert "--force" in cli(project, "export", project / "notes", code=1)
    assert (project / "notes").read_text() == "mine\n"
    assert "Wrote 0 nodes" in cli(project, "export", project / "notes", "--force")


def test_an_export_keeps_a_link_and_a_mode_and_the_old_lines_if_it_fails(project, load, cli):
    write(project, {"out/real": line(A)})
    real, link = project / "out/real", project / "out/link"
    real.chmod(0o640)
    link.symlink_to("real")
    load(project, line(A) + line(B))
    full_disk = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", LOOM, "decisions", "export", link]
    failed = subprocess.run([*full_disk, "--project", project], capture_output=True, text=True)
    assert failed.stderr.startswith("error[io_error]")
    assert real.read_text() == line(A) and set(real.parent.iterdir()) == {real, link}
    cli(project, "export", link)
    assert link.is_symlink() and B in real.read_text() and real.stat().st_mode & 0o777 == 0o640


def test_a_title_stays_text_in_a_diagram(project, load, cli):
    title = 'a"] --> <b>&lt; \\N `é`'
    load(project, line(A, title=title) + line(B, parent=A, edge="rejected") + line(C))
    mermaid = cli(project, "graph")
    assert "a#34;#93; #45;#45;#62; #60;b#62;#38;lt#59; #92;N #96;é#96;" in mermaid
    assert f"n{A} -->|rejected| n{B}" in mermaid and C in mermaid
    dot = cli(project, "graph", B, "--format", "dot")
    assert r'a\"] --> <b>&amp;lt; \\N `é`"]' in dot
    assert f'n{A} -> n{B} [label="rejected"]' in dot and C not in dot
