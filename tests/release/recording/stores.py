"""Recording a sample of each store, by having the release write it."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from loom import Server
from release import relocation, tool_schemas
from release.pinned import DATA, as_text, pinned, read_tree, write_tree
from release.recording.saving import save
from release.relocation import cache_folder, state_folder
from release.replay import dashboard_answers, keys_of
from support.command import LOOM, run_loom
from support.repos import commit, git, write
from support.waiting import until

TREE = {
    "alias.txt": ["644", "a file with two names, and a long tail\n"],
    "café.txt": ["644", "\ufeffcrème\r\nbrûlée\r\n"],
    "gone.txt": ["600", "private\n"],
    "linked.txt": ["644", "a file with two names, and a long tail\n"],
    "logo.bin": ["644", as_text(b"\x00\xff\n\x80")],
    "run.sh": ["644", "echo run\n"],
}
LINKS = {"alias.txt": "linked.txt"}
SERVER = "1-sample"
"""What stands for a server's name, which holds its pid."""


def _save(name, root, sample, stored_files, written):
    """Save a sample with placeholders, if relocating it gives back the files that were written."""
    text = json.dumps(sample).replace(str(root), relocation.ROOT)
    text = text.replace(str(state_folder()), relocation.STATE)
    relocated = stored_files(relocation.moved(json.loads(text), root), root)
    assert relocated == {path: path.read_bytes() for path in written}, name
    text = re.sub(r'("server": "(?:/state/running/)?)\d+-\w+', rf"\g<1>{SERVER}", text)
    save(name, json.loads(re.sub(r"Loom process \d+", "Loom process 1", text)))


def _record(path):
    header, _, content = path.read_bytes().partition(b"\n")
    return {"header": json.loads(header), "content": as_text(content)}


def _edit(path, old, new):
    return "file_edit", {"path": path, "old_string": old, "new_string": new}


def history(root):
    write_tree(root, TREE, LINKS)
    executable = "diff --git a/run.sh b/run.sh\nold mode 100644\nnew mode 100755\n"
    delete = {"op": "file.delete", "path": "gone.txt"}
    rename = {"op": "file.rename", "from": "logo.bin", "to": "art/logo.bin"}
    calls = [
        (("file_write", {"path": "pkg/deep/new.txt", "content": "new\n"}), "+new"),
        (_edit("café.txt", "brûlée", "fraîche"), "+fraîche"),
        (("execute_plan", {"operations": [delete, rename]}), "-private"),
        (("execute_plan", {"operations": [{"op": "patch.apply", "diff": executable}]}), "755"),
        (_edit("linked.txt", ", and a long tail", ""), "-a file with two names, and a long tail"),
        (_edit("run.sh", "run", "walk"), "+echo walk"),
    ]
    changes = []
    with Server(project=root).start() as running:
        for (tool, arguments), shown in calls:
            id = re.search(r"change: (\w+)", running.call(tool, **arguments))[1]
            changes.append({"id": id, "tool": tool, "diff has": shown, "after": read_tree(root)})
        for action in "undo", "undo", "redo":
            running.call("undo", action=action)
    written = sorted(state_folder().glob("changes/v1/history/*/[!.]*"))
    sample = {
        "tree": read_tree(root),
        "links": LINKS,
        "records": list(map(_record, written)),
        "at first": TREE,
        "changes": changes,
    }
    _save("history", root, sample, relocation.history_files, written)


_WRITER = """
import sys
from loom_tools import Workspace
from loom_tools.changeset.staging import changeset

workspace = Workspace(sys.argv[1], state=sys.argv[2], scratch=sys.argv[3])
names = "café.txt", "gone.txt", "linked.txt", "pkg/new.txt", "run.sh"
paths = edited, deleted, linked, created, script = [workspace.resolve(n, write=True) for n in names]
with changeset(workspace, paths, tool="execute_plan") as change:
    change.write(edited, b"plain\\n")
    change.delete(deleted)
    change.write(linked, b"SHORTER\\n")
    change.write(created, b"new\\n")
    change.write(script, b"echo walk\\n", mode=0o100755)
    change.commit()
"""
_KILLS = {
    "prepared": ("fsync", 2),
    "torn": ("ftruncate", 1),
    "half-renamed": ("/^rename", 2),
    "unrecorded": ("/^rename", 4),
}
"""The system call at which the writer is killed, and which of its calls of that kind."""


def journal(root):
    def run_writer(*tracer):
        for folder in root, state_folder():
            shutil.rmtree(folder, ignore_errors=True)
        write_tree(root, TREE, LINKS)
        scratch = state_folder() / "running" / SERVER
        scratch.mkdir(parents=True)
        command = [*tracer, sys.executable, "-Bc", _WRITER, root, state_folder(), scratch]
        return subprocess.run(command).returncode

    assert run_writer() == 0
    new = read_tree(root)
    for name, (call, count) in _KILLS.items():
        kill = f"inject={call}:signal=KILL:when={count}"
        assert run_writer("strace", "-o", "/dev/null", "-e", kill) == -signal.SIGKILL
        [path] = state_folder().glob("changes/v1/journal/*")
        sample = {"tree": read_tree(root), "links": LINKS, "records": [_record(path)]}
        sample |= {"old": TREE, "new": new}
        written = [path, *state_folder().glob("locks/v1/*")]
        _save(f"journal/{name}", root, sample, relocation.journal_files, written)


def decisions(root):
    git(root, "init", "-q")
    files = {"cart.py": "def total():\n    return 0\n", "notes.txt": "Prices.\n"}
    commit(root, files)
    with Server(project=root).start() as running:

        def log(node_type, title, **fields):
            running.call("decision_log", node_type=node_type, title=title, **fields)
            nodes = map(json.loads, run_loom(root, "decisions", "export").stdout.splitlines())
            return next(node["id"] for node in nodes if node["title"] == title)

        goal = log("goal", "Sell crème brûlée", confidence=80)
        old = log("decision", "Keep prices as floats", parent_id=goal)
        new = log(
            "decision",
            "Keep prices in cents",
            description="Floats drift.\nIntegers do not.",
            parent_id=old,
            edge_type="supersedes",
            files=["cart.py::total", "notes.txt", "planned.py"],
        )
        log("option", "Use decimals", parent_id=new, edge_type="rejected")
        done = log("action", "Convert the cart", parent_id=new)
        running.call("decision_log", id=done, status="completed")
    assert run_loom(root, "decisions", "export", DATA / "decisions.jsonl").returncode == 0
    shutil.copyfile(root / ".git/loom/decisions.db", DATA / "decisions.db")
    save("decisions", {"files": files, "latest": new})


def dashboard(root):
    change = relocation.restore("history", root, relocation.history_files)["changes"][0]["id"]
    assert run_loom(root, "decisions", "import", DATA / "decisions.jsonl").returncode == 0
    command = [LOOM, "dashboard", "--no-open"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            answers = dashboard_answers(address, change, pinned("decisions")["latest"])
        finally:
            process.kill()
    save("dashboard", {route: sorted(keys_of(answer)) for route, answer in answers.items()})


def approvals(root):
    versions = [f'[shell]\nenv = {{ GREETING = "{word}" }}\n' for word in ("hello", "héllo")]
    versions[1] += '[model]\neditor = "openai:small"\n[[mcp.servers]]\nname = "off"\n'
    versions[1] += 'command = "true"\nenabled = false\n'
    for text in versions:
        write(root, {".loom.toml": text})
        assert run_loom(root, "trust", "--yes").returncode == 0
    [path] = state_folder().glob("trust/v1/*")
    sample = {"tree": {}, "approvals": json.loads(path.read_bytes()), "versions": versions}
    _save("approvals", root, sample, relocation.approval_files, [path])


def claims(root):
    write(root, {"src/a.py": "a = 1\n", "tests/test_a.py": "", "free.txt": ""})
    with Server(project=root).start() as running:
        running.call("claim", action="declare", paths=["src", "test_*.py"], intent="Add login")
        baseline, claim = written = sorted(state_folder().glob("claims/v1/*"))
        sample = {
            "tree": read_tree(root),
            "claim": json.loads(claim.read_bytes()),
            "baseline": json.loads(baseline.read_bytes()),
        }
        _save("claims", root, sample, relocation.claim_files, written)


def index(root):
    write(root, {"a.txt": "a needle\n", "b.txt": "only hay\n", "src/c.txt": "more hay\n"})
    with Server(project=root, settings={"search.min_files": 0}).start() as running:
        until(
            lambda: (
                running.call("content_search", pattern="needle")
                and running.call("server_info")["index"]["ready"]
            )
        )
    with closing(sqlite3.connect(relocation.index_folder(root) / "filters-1.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM filters").fetchone() == (3,)
        names = "page_size", "journal_mode"
        sql = [f"PRAGMA {n} = {database.execute(f'PRAGMA {n}').fetchone()[0]};" for n in names]
        save("index", {"tree": read_tree(root), "sql": [*sql, *database.iterdump()]})


def upstreams(root):
    server = {"name": "up", "command": "${SAMPLE_PYTHON}", "args": ["${SAMPLE_UPSTREAM}"]}
    server["cwd"] = "."
    hidden = {"mcp.servers": [server | {"expose": "search"}]}
    with Server(project=root, settings=hidden).start() as running:
        listed = tool_schemas.describe(running.tools())
    [path] = cache_folder().glob("upstreams/v1/*")
    sample = {"tree": {}, "server": server, "tools": json.loads(path.read_bytes())}
    _save("upstreams", root, sample, relocation.upstream_files, [path])
    save("gateway", {name: listed[name] for name in ("mcp_search", "mcp_call")})


PARTS = history, journal, decisions, dashboard, approvals, claims, index, upstreams
