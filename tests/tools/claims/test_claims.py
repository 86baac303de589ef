import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcmatch import glob

from loom import Http, Server, ToolError
from loom.project.settings.places import state_folder
from loom_tools.workspace.claims.scope import meet
from support.calls import refused
from support.repos import write
from support.waiting import until
from support.wire import Wire

WRITE = {"path": "src/a.json", "content": '{"a": 2}'}


def declare(server, *paths, **more):
    said = server.call("claim", action="declare", paths=paths, intent="Add login", **more)
    return re.search(r"(?m)^claim: (\w+)$", said)[1]


@pytest.fixture
def other(project):
    with Server(project=project).start() as running:
        yield running


@pytest.mark.slow
def test_across_processes_a_claim_refuses_expires_and_lapses_on_kill(project):
    def goes_through():
        return not second.answer(second.begin("file_write", **WRITE))["result"]["isError"]

    with Wire(project) as first, Wire(project) as second:
        declare(first, "src/", seconds=1)
        until(goes_through)
        first.refused("not_found", "claim", action="renew")

        id = declare(first, "src/**/*.json")
        said = second.refused("claimed", "claim", action="declare", paths=["src"], intent="Mine")
        assert f"wire (Loom process {first.process.pid})" in said and "Add login" in said
        assert id not in said + second.call("claim", action="list")
        second.refused("claimed", "file_write", path="src/new.json", content="")
        second.call("file_write", path="src/a.py", content="")
        first.call("file_write", path="src/new.json", content="")

        first.process.kill()
        first.process.wait()
        second.call("file_write", path="src/new.json", content="{}")
        assert second.call("claim", action="list") == "No claims."


def test_every_way_to_write_is_refused_until_the_release(loom, other, project):
    write(project, {"src/a.json": '{"a": 1}', "free": "1"})
    (project / "link.json").symlink_to("src/a.json")
    other.call("file_edit", path="src/a.json", old_string="1", new_string="3")
    declare(loom, "src")
    both = [{"op": "file.delete", "path": "free"}, {"op": "file.delete", "path": "src/a.json"}]
    refused(other, "claimed", "file_write", **WRITE)
    refused(other, "claimed", "file_edit", path="link.json", old_string="3", new_string="4")
    refused(other, "claimed", "doc_set", path="src/a.json", selector="a", value="x")
    refused(other, "claimed", "execute_plan", operations=both)
    refused(other, "claimed", "undo")
    assert (project / "free").exists() and other.call("file_read", path="src/a.json") == '{"a": 3}'
    refused(other, "not_found", "claim", action="release")
    loom.call("claim", action="release")
    other.call("undo")


def test_over_http_the_handle_is_the_holder(project):
    with Server(project=project).start(Http(port=0, allow_unauthenticated=True)) as shared:
        id = declare(shared, "src/a.json")
        assert "pass its id" in refused(shared, "claimed", "file_write", **WRITE)
        refused(shared, "claimed", "file_write", **WRITE, claim="wrong")
        refused(shared, "claimed", "claim", action="declare", paths=["*.json"], intent="Mine")
        shared.call("file_write", **WRITE, claim=id)
        shared.call("claim", action="release", claim=id)
        shared.call("file_write", path="src/a.json", content="{}")


def test_a_write_renews_the_lease(loom):
    record = state_folder() / f"claims/v1/{declare(loom, 'src/')}.json"
    earlier = record.stat().st_mtime - 800
    os.utime(record, (earlier, earlier))
    loom.call("file_write", **WRITE)
    assert record.stat().st_mtime > earlier + 700


def test_of_two_at_once_one_wins(loom, other):
    def attempt(server, path):
        try:
            return bool(declare(server, path))
        except ToolError as error:
            assert error.kind == "claimed"
            return False

    with ThreadPoolExecutor() as threads:
        for path in "abcdefgh":
            assert sum(threads.map(attempt, (loom, other), (path, path))) == 1


def test_check_lists_what_strayed_by_any_means(loom, other, project):
    write(project, dict.fromkeys(["src/a", "gone", "touched", "same-size", "docs/b"], "1"))
    id = declare(loom, "src")
    declare(other, "docs")
    command = "echo > src/new; rm gone; touch touched; printf 2 > same-size; echo 22 > docs/b"
    loom.call("shell", command=command)
    assert loom.call("claim", action="check").splitlines() == [
        "In scope: 1",
        "  added src/new",
        "Strayed: 2",
        "  deleted gone",
        "  changed same-size",
        "Under other claims: 1",
        "  changed docs/b (Add login)",
        f"claim: {id}",
    ]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("*.py", "*.js", False),
        ("*.py", "src/**", True),
        ("src/*.{py,js}", "src/x.js", True),
        ("src/a*", "src/*b", True),
        ("src/*", "src/deep/x", False),
        ("app/[id]/", "app/i/x", False),
        ("app/[id]/", "app/[id]/x", True),
    ],
)
def test_globs_overlap_when_a_file_could_match_both(loom, other, first, second, overlap):
    declare(loom, first)
    if overlap:
        refused(other, "claimed", "claim", action="declare", paths=[second], intent="Mine")
    else:
        assert declare(other, second)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("invalid_input", {"paths": ["a"]}),
        ("outside_project", {"paths": ["../*"], "intent": "x"}),
        ("too_large", {"paths": ["{1..999}"], "intent": "x"}),
    ],
)
def test_a_bad_claim_is_refused(loom, kind, fields):
    refused(loom, kind, "claim", action="declare", **fields)


NAMES = ["".join(letters) for size in (1, 2) for letters in itertools.product("ab", repeat=size)]
PATHS = ["/".join(names) for size in (1, 2, 3) for names in itertools.product(NAMES, repeat=size)]
GLOBS = st.lists(st.sampled_from(["a", "b", "*", "a*", "*b", "?", "**/a"]), min_size=1, max_size=2)


@given(GLOBS.map("/".join), GLOBS.map("/".join))
def test_matching_agrees_with_wcmatch_and_no_common_file_is_missed(first, second):
    matched = [set(glob.globfilter(PATHS, each, flags=glob.GLOBSTAR)) for each in (first, second)]
    assert {path for path in PATHS if meet(("/", first), (f"/{path}", ""))} == matched[0]
    assert meet(("/", first), ("/", second)) or not matched[0] & matched[1]


def test_what_a_claim_cannot_honour_is_pointed_out(loom):
    said = loom.call("claim", action="declare", paths=["new.py", "fresh"], intent="Start")
    assert "for a folder, claim fresh/" in said
    assert "seconds was ignored" in loom.call("claim", action="renew", seconds=5000)
