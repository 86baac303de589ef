"""Results against what each client keeps, through the installed server."""

import json
import re

import pytest

from loom.dispatch.clients import budget_for
from loom.protocol.revisions import tool_reply
from loom_tools import Result
from support.repos import commit, write
from support.wire import NEW, OLD, Wire

CHINESE = "".join(f"第{n}行：天地玄黄，宇宙洪荒，日月盈昃，辰宿列张。\n" for n in range(1500))  # noqa: RUF001
FILES = {
    "chinese.txt": CHINESE,
    "emoji.txt": "".join(f'{n} "🧵" \\ 👩‍👩‍👧\n' for n in range(3000)),
    "short.txt": "".join(f"{n}\n" for n in range(9000)),
}
LONG_LINE = "🧵长" * 30_000 + "\nend\n"


def in_bytes(text):
    return len(text.encode())


def as_json(text):
    return in_bytes(json.dumps([{"type": "text", "text": text}], ensure_ascii=False))


KEEPS = {
    "claude-code": lambda text: in_bytes(text) <= 40_000,
    "codex-mcp-client": lambda text: as_json(text) <= 48_000,
    "gemini-cli-mcp-client": lambda text: in_bytes(text) <= 40_000,
    "opencode": lambda text: in_bytes(text) <= 51_200 and text.count("\n") < 2000,
    "grok-shell-loom": lambda text: in_bytes(text) <= 20_000,
    "Visual Studio Code": lambda text: in_bytes(text) <= 8192,
    "Cline": lambda text: as_json(text) <= 8000,
}


def body(text):
    return re.sub(r"(?m)^\[loom\] .*\n?", "", text)


def pages(call, tool, **arguments):
    """Each page's text, following the offsets that the notes give."""
    while True:
        yield (text := call(tool, **arguments))
        if not (offset := re.search(r'(?m)^\[loom\] .*offset(?:=|": )(\d+)', text)):
            return
        arguments["offset"] = int(offset[1])


def checked(wire, keeps):
    def call(tool, **arguments):
        text = wire.call(tool, **arguments)
        assert keeps(text), (wire.client, tool, in_bytes(text))
        assert "; ask for less" not in text, f"{tool} left its cutting to the backstop"
        return text

    return call


def check_paging(wire):
    client = wire.client["name"]
    call = checked(wire, KEEPS[client])
    for name, content in FILES.items():
        assert "".join(map(body, pages(call, "file_read", path=name))) == content, client
    first, second = pages(call, "file_read", path="line.txt")
    assert f"line 1 is cut after {len(body(first).rstrip()):,} characters" in first, client
    assert body(second) == "end\n", client


def test_a_paged_file_reaches_each_client_whole_and_an_unknown_one_gets_37000_characters(project):
    write(project, {**FILES, "line.txt": LONG_LINE, "plain.txt": "长" * 50_000})
    with Wire(project) as wire:
        assert body(wire.call("file_read", path="plain.txt")) == "长" * 37_000 + "\n"
        for client in KEEPS:
            wire.client["name"] = client  # In this revision, each request names its client.
            check_paging(wire)


def test_a_client_is_also_known_by_its_handshake(project):
    write(project, {**FILES, "line.txt": LONG_LINE})
    with Wire(project, revision=OLD, client="codex-mcp-client") as wire:
        check_paging(wire)


def test_the_setting_wins_and_every_tool_cuts_by_it(repo):
    names = [f"多/{'名' * 20}{n}.txt" for n in range(200)]
    code = "".join(f"def 函数{n}():\n    return 值('{'长' * 20}')\n" for n in range(200))
    files = {
        ".loom.toml": '[mcp]\nmax_result_bytes = "5KB"\n',
        "a.json": json.dumps({"text": CHINESE}, ensure_ascii=False),
        "a.py": f"{code}def big():\n" + "    x = '长长长长长长长长'\n" * 400,
        "wide.txt": f"{'长' * 200}\n" * 40 + "needle\n",
    }
    commit(repo, {**FILES, **files, **dict.fromkeys(names, "x\n")})
    with Wire(repo, client="claude-code") as wire:
        call = checked(wire, lambda text: in_bytes(text) <= 5000)

        def lines(tool, **arguments):
            return [x for page in pages(call, tool, **arguments) for x in body(page).splitlines()]

        assert sorted(lines("file_search", pattern="多/*")) == sorted(names)
        hits = lines("content_search", pattern="^第1?.?.行", path="chinese.txt")
        assert [hit.split(":")[2] for hit in hits] == CHINESE.splitlines()[:200]
        assert "41:needle" in call("content_search", pattern="needle", path="wide.txt", context=40)
        several = call("file_read", paths=list(FILES))
        for name, content in FILES.items():
            last = int(re.search(rf"\[loom\] {name}: lines 1-(\d+)", several)[1])
            assert f"==> {name} <==\n" + "".join(content.splitlines(True)[:last]) in several
        assert "cut after" in call("directory_list", path="多")
        assert "cut after" in call("doc_get", path="a.json")
        assert "cut at line" in call("code", action="symbol", path="a.py", name="big")
        assert "stops before" in call("code", action="outline", path="a.py")
        assert "not all are shown" in call("code", action="references", path="a.py", name="值")
        assert "第1499行" in call("shell", command="cat chinese.txt")
        assert "dropped" in call("shell", command=r"head -c 2000 /dev/zero | tr '\0' '\377'")
        assert "dropped" in call("git", operation="show")
        started = call("shell", command="read x; cat chinese.txt", background=True)
        job = re.search(r"job:? (\w+)", started)[1]
        written = call("shell_job", action="write", job=job, input="\n")
        assert "第1499行" in written + call("shell_job", action="wait", job=job)
        for _ in range(4):
            call("decision_log", node_type="decision", title="长" * 300, files=["chinese.txt"])
        assert "fit in one answer" in call(
            "decision_query", query_type="for_path", path="chinese.txt", limit=4
        )
        page = call("file_read", path="chinese.txt")
        assert page.count("[loom] decision ") == 3 and "go on with offset=" in page

        wide = "长" * 3000
        operation = {"op": "file.create", "path": "new.txt", "content": f"{CHINESE[:5000]}{wide}\n"}
        change = re.search(r"change: (\w+)", call("execute_plan", operations=[operation]))[1]
        diff = "\n".join(lines("undo", action="list", change=change)).replace("\n…", "")
        assert re.findall(r"(?m)^\+(第.*)", diff) == operation["content"].splitlines()
        assert "[loom] change: " in call("undo", change=change)
        assert change in call("undo", action="list")


@pytest.mark.parametrize("text", ["", "x" * 37_000], ids=["short", "full"])
@pytest.mark.parametrize("count", [12, 500])
def test_long_notes_never_push_out_the_change_id(text, count):
    said = Result(text, notes=[*["n" * 300] * count, "change: 12"]).render()
    assert said.startswith(text) and said.endswith("\n[loom] change: 12") and len(said) <= 40_000
    assert said.count("[loom] n") == count or "more notes did not fit" in said


def test_the_backstop_cuts_any_result_and_keeps_its_notes():
    def reply(result):
        return tool_reply(result, NEW, budget_for("Visual Studio Code", None))["result"]

    notes = ["长" * 5000, "change: 12"]
    blocks = [{"type": "text", "text": CHINESE}]
    for result in (
        Result(CHINESE, notes=notes),
        Result(CHINESE, error="command_failed", notes=["长" * 50] * 500 + notes),
        Result(blocks=blocks, notes=notes),
        Result(data={"text": CHINESE}, structured=True, notes=notes),
    ):
        [block] = reply(result)["content"]
        assert in_bytes(block["text"]) <= 8000 and "structuredContent" not in reply(result)
        assert "[loom] cut after" in block["text"] and "\n[loom] change: 12" in block["text"]
