import os

import pytest

from loom import Context, Server, tool
from loom_tools.agent.citations import Citations
from support.repos import write

FILES = {
    "src/core.py": "a\nb\nc\n",
    "src/unended.py": "a\nb",
    "src/empty.py": "",
    "src/.env": "A=1\n",
    "my docs/café (old).md": "a\n",
    "app/[id]/page.tsx": "a\n",
    "Makefile": "all:\n",
}


@tool(isolation="thread")
def check(ctx: Context, answer: str, scope: str = ".") -> str:
    Citations(ctx, scope).check(answer)
    return "Checked."


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    project = tmp_path_factory.mktemp("project").resolve()
    write(project, FILES)
    (project / "windows.txt").write_bytes("a\r\nb\r\n".encode("utf-16"))
    (project / "image.png").write_bytes(b"\0\1")
    (project / "src/link.mk").symlink_to("../Makefile")
    os.mkfifo(project / "pipe.txt")
    with Server(tools=[check], project=project).start() as running:

        def notes(answer, **scope):
            said = running.call("check", answer=answer.replace("ROOT", str(project)), **scope)
            return said.removeprefix("Checked.").removeprefix("\n[loom] ")

        yield notes


@pytest.mark.parametrize(
    "answer",
    [
        "At src/core.py:3, `src/core.py:1-3` (./src/unended.py:2) and **ROOT/src/core.py:1,2**.",
        "src/core.py:2:b, src/core.py:2:40 and [core.py:3](src/core.py:3)",
        "See my docs/café (old).md:1, app/[id]/page.tsx:1, Makefile:1 and windows.txt:2.",
        "It serves http://a.test/x.py:80, localhost:8080, 127.0.0.1:80 and example.com:443.",
        "At 12:30 it takes items[self.start:10] from python:3.11, at a ratio of 1.5:1.",
        "src/core.py: 120 seconds, and src/core.py:1, 120 seconds, over TCP/IP:80.",
    ],
)
def test_true_citations_and_things_that_only_look_like_them_get_no_note(notes, answer):
    assert notes(answer) == ""


@pytest.mark.parametrize(
    ("cited", "why"),
    [
        ("src/core.py:4", "the file has 3 lines"),
        ("src/core.py:2-4", "the file has 3 lines"),
        ("src/core.py:1,9", "the file has 3 lines"),
        ("core.py:4", "the file has 3 lines"),
        ("src/core.py:0", "lines count from 1"),
        ("src/empty.py:1", "the file has 0 lines"),
        ("windows.txt:3", "the file has 2 lines"),
        ("Makefile:2", "the file has 1 line"),
        ("my docs/café (old).md:2", "the file has 1 line"),
        ("lib/core.py:1", "no such file"),
        ("app/[slug]/page.tsx:1", "no such file"),
        ("ore.py:1", "no such file"),
        ("pipe.txt:1", "no such file"),
        ("src/Dockerfile:4", "no such file"),
        ("db.host:5432", "no such file, unless it is a host and a port"),
    ],
)
def test_a_citation_that_does_not_exist_is_named_once(notes, cited, why):
    assert notes(f"It is in `{cited}`.\nYes: {cited}.") == f"cited, but not there: {cited} ({why})"


@pytest.mark.parametrize(
    "name", ["windows.txt", "absent.txt", "src/link.mk", "src/.env", "../x.py"]
)
def test_nothing_is_told_of_a_file_that_the_sub_agent_may_not_read(notes, name):
    said = notes(f"See {name}:99.", scope="src")
    assert said == f"not checked: {name}:99 (outside what the sub-agent may read)"


@pytest.mark.parametrize(
    "cited",
    [
        "`core.py`:9",
        "**core.py**:9",
        "_core.py:9_",
        "core.py#L9",
        "`core.py`, line 9",
        "core.py: 9",
        "core.py:1, 9",
        "core.py:1 - 9",
    ],
)
def test_other_spellings_of_a_citation_are_checked_too(notes, cited):
    assert notes(f"See {cited}.").endswith("9 (the file has 3 lines)")


def test_what_is_left_unchecked_is_said(notes):
    assert notes("image.png:1") == "not checked: image.png:1 (the file is not text)"
    said = notes(" ".join(f"gone.py:{line}" for line in range(1, 300)))
    assert "only the first 200 citations" in said and said.endswith("and 180 more")
