import errno
import os
import random
import time

import pytest

from loom_tools import ToolError
from loom_tools.documents.operations import apply
from loom_tools.plans import stage
from loom_tools.plans.table import OPERATIONS, checked
from loom_tools.plans.tool import ExecutePlan
from support.repos import write
from support.samples import notebook


def op(name, path=None, **fields):
    return {"op": name, **({"path": path} if path else {}), **fields}


def test_later_operations_see_what_earlier_ones_staged(plan, project):
    write(project, {"old.txt": "x\n", "gone.txt": "x\n"})
    plan(
        op("file.create", "a.json", content='{"v": "x"}\n'),
        op("doc.set", "a.json", selector="n", value_json="2"),
        op("file.rename", **{"from": "old.txt", "to": "d/new.txt"}),
        op("file.copy", "d/new.txt", to="copy.md"),
        op("file.prepend", "copy.md", content="# T\n\n"),
        op("file.delete", "gone.txt"),
        op("replace", glob="*.{txt,json}", old="x", new="y", expect=2),
        op("md.replace_section", "copy.md", heading="T", content="Body."),
        op("file.append", "d/new.txt", content="z\n"),
    )
    assert plan.files() == {
        "a.json": b'{"v": "y", "n": 2}\n',
        "copy.md": b"# T\n\nBody.\n",
        "d/new.txt": b"y\nz\n",
    }


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_example_works_and_every_operation_is_described(request, plan, project, name):
    files = {"a.py": "", "src/b.py": "get_all\n", "f.txt": "old\n"}
    files["app.yaml"] = "port: 1\ntags: [a]\nserver:\n  port: 2\n"
    files["README.md"] = "## Usage\n\n- one\n\n| x | y |\n|---|---|\n\n## Install\n\nSo.\n"
    files["cart.py"] = "class Cart:\n    def total(self):\n        print(1)\n"
    files["study.ipynb"] = notebook()
    if name == "doc.move":
        files["app.yaml"] = "port: 1\n"
    write(project, files | ({} if name == "file.create" else {"notes.txt": "note \n"}))
    example = {"op": name, **OPERATIONS[name].example}
    if name == "code.rename":  # It needs a language server.
        said = request.getfixturevalue("loom").call("execute_plan", operations=[example])
    else:
        said = plan(example)
    assert "[loom] change: " in said
    assert name in ExecutePlan.__doc__


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.json", '{\n  "a": 1, // note\n  "b": {"x": null},\n  "l": [{"n": "p"}]\n}\n'),
        ("f.yaml", "a: 1  # note\nb: &b\n  x: null\nc:\n  <<: *b\nl:\n- n: p\n"),
        ("f.toml", 'a = 1  # note\nl = [{n = "p"}]\n\n[b]\nx = 2\n'),
    ],
)
def test_a_run_of_sets_does_what_they_would_do_one_by_one(plan, project, name, text):
    chance = random.Random(1)
    selectors = ["a", "b.x", "b.x.y", "b.z", "c.x", "k", "m", "l[0].n", "l[-1].n", "l[n=p].q"]
    for _ in range(60):
        write(project, {name: text})
        values = chance.choices(["1", '"p"', '"no"', "[2]", '{"y": 3}'], k=4)
        pairs = list(zip(chance.choices(selectors, k=4), values, strict=True))
        steps = [op("doc.set", name, selector=where, value_json=value) for where, value in pairs]
        expected = text
        for index, (where, value) in enumerate(pairs):
            try:
                expected = apply(expected, name, "set", where, value_json=value)
            except ToolError as error:
                assert plan.refused(error.kind, *steps).startswith(f"operations[{index}]")
                break
        else:
            plan(*steps)
            assert plan.files() == {name: expected.encode()}, pairs


def test_a_plan_that_deletes_one_file_and_fails_on_another_changes_nothing(plan, project):
    write(project, {"a": "1\n", "b": "2\n"})
    said = plan.refused("no_match", op("file.delete", "a"), op("replace", "b", old="x", new="y"))
    assert said.startswith("operations[1] (replace b) failed")
    assert 'Example: {"op": "replace"' in said
    assert "old_string" not in said


def test_a_second_write_that_fails_takes_back_the_first(plan, project, monkeypatch):
    write(project, {"a": "1\n", "b": "2\n"})
    replace = os.replace

    def full_at_b(source, target):
        if target == str(project / "b"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_at_b)
    said = plan.refused("io_error", op("file.delete", "a"), op("file.append", "b", content="3"))
    assert said.startswith("operations[1] (file.append b) failed")


@pytest.mark.parametrize("name", ["file.rename", "file.copy"])
def test_an_existing_target_needs_force_and_takes_the_mode_of_the_source(plan, project, name):
    write(project, {"a": b"\0\xff", "b": "2"})
    (project / "a").chmod(0o750)
    plan.refused("already_exists", op(name, "a", to="b"))
    plan.refused("invalid_input", op(name, "a", to="./a", force=True))
    plan(op(name, "a", to="b", force=True))
    assert plan.files() == {"b": b"\0\xff"} | ({"a": b"\0\xff"} if name == "file.copy" else {})
    assert (project / "b").stat().st_mode & 0o777 == 0o750


def test_a_dry_run_gives_the_same_diff_and_writes_nothing(plan, project):
    write(project, {"a": "1\n", "b": "2\n", "c": "3\n"})
    before = plan.files()
    steps = [
        op("file.append", "a", content="+\n"),
        op("file.rename", "b", to="d/b"),
        op("file.delete", "c"),
        op("file.create", "empty"),
    ]
    diff, _, note = plan(*steps, dry_run=True).partition("[loom] ")
    assert (plan.files(), note) == (before, "dry run: nothing was written")
    assert not (project / "d").exists()
    assert plan(*steps).startswith(f"{diff}[loom] change: ")
    assert diff.splitlines() == [
        *("--- a/a", "+++ b/a", "@@ -1,1 +1,2 @@", " 1", "++"),
        *("diff --git a/b b/d/b", "rename from b", "rename to d/b"),
        *("--- a/c", "+++ /dev/null", "@@ -1,1 +0,0 @@", "-3"),
        *("diff --git a/empty b/empty", "new file mode 100644"),
    ]


@pytest.mark.parametrize("line", ["line {}\n", "same\n"])
def test_edits_far_apart_in_a_long_file_give_a_short_diff(plan, project, line):
    write(project, {"a": "".join(["X\n", *map(line.format, range(9000)), "X\n"])})
    lines = plan(op("replace", "a", old="X", new="Y", replace_all=True)).splitlines()
    assert [line for line in lines[2:] if line[0] in "+-"] == ["-X", "+Y"] * 2


@pytest.mark.parametrize(("count", "note"), [(20, "cut for 20 of 20"), (300, "300 of 300")])
def test_a_diff_too_long_for_a_result_still_names_every_file(plan, count, note):
    shown = plan(*(op("file.create", f"f{n}.txt", content="line\n" * 900) for n in range(count)))
    assert all(f"f{n}.txt\n" in shown for n in range(count))
    assert note in shown and "[loom] change: " in shown


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_encoding_and_line_ends_do_not_change_the_result(plan, project, codec, end):
    def spelled(text):
        return text.replace("\n", end).encode(codec)

    write(project, {"a": spelled("café\nb \nc\nd"), "b": spelled("old\n")})
    plan(
        op("file.prepend", "a", content="é\n"),
        op("replace", "a", old=r"^(\w{4})\nb $", new=r"\1!\nB ", regex=True),
        op("patch.apply", diff="--- a/a\n+++ b/a\n@@ -4 +4,2 @@\n-c\n+ç\n+C\n"),
        op("tidy.fix", "a"),
        op("file.append", "a", content="e\n"),
        op("file.create", "b", content="new\n", force=True),
    )
    assert plan.files() == {"a": spelled("é\ncafé!\nB\nç\nC\nd\ne\n"), "b": spelled("new\n")}


def test_a_write_policy_tidies_the_text_files_that_the_plan_wrote(plan, project):
    write(project, {"a": "1 \r\n", "left": "1 ", "binary": b"\0 "})
    policy = {"trim_trailing_whitespace": True, "ensure_final_newline": True, "normalize_eol": "lf"}
    steps = op("file.append", "a", content="2\t"), op("file.rename", "binary", to="b")
    plan(*steps, op("replace", glob="*", old="2", new="3"), plan={"write_policy": policy})
    assert plan.files() == {"a": b"1\n3\n", "left": b"1 ", "b": b"\0 "}


@pytest.mark.parametrize(
    ("kind", "step", "said"),
    [
        ("invalid_input", op("shell", command="ls"), "Use one of: file.create"),
        ("invalid_input", op("file.append", "a"), "content is missing"),
        ("invalid_input", op("file.create", "n", contnet="x"), "takes path*, content, force"),
        ("invalid_input", op("file.create", "n", content="\udc80"), "U+DC80"),
        ("invalid_input", op("file.create", "n/"), "names a directory"),
        ("invalid_input", op("file.create", "first/below"), "both a file and a folder"),
        ("invalid_input", op("file.delete", "link/"), "symbolic link"),
        ("invalid_input", op("file.rename", "a", to="n/"), "names a directory"),
        ("invalid_input", op("file.delete", "."), "own folder"),
        ("invalid_input", op("replace", "a", glob="*", old="1", new=""), "not both"),
        ("invalid_input", op("replace", "a", old="", new="x"), "old is missing or empty"),
        ("invalid_input", op("tidy.fix", "a", normalize_eol="dos"), '"lf" or "crlf"'),
        ("already_exists", op("file.create", "a"), "Pass force"),
        ("not_found", op("file.append", "n", content="x"), "does not exist"),
        ("outside_project", op("file.copy", "a", to="../n"), "outside"),
        ("outside_project", op("replace", glob="../*", old="1", new=""), "outside"),
        ("denied", op("file.copy", ".env", to="n"), "deny rule"),
        ("denied", op("file.create", ".git/config"), "git's own"),
    ],
)
def test_a_bad_operation_is_refused_with_its_repair(plan, project, kind, step, said):
    write(project, {"a": "1\n", ".env": "KEY=1\n"})
    (project / "link").symlink_to("a")
    assert said in plan.refused(kind, op("file.create", "first"), step)


def test_blank_fields_that_a_client_fills_in_are_ignored():
    step = op("doc.set", "a", selector="v", value="", value_json="1", glob="", force=False)
    assert checked(step) == op("doc.set", "a", selector="v", value_json="1")


def test_rival_edits_through_two_hard_links_are_refused(plan, project):
    write(project, {"a": "1\n"})
    (project / "b").hardlink_to(project / "a")
    steps = op("file.append", "a", content="x"), op("file.append", "b", content="y")
    assert "are one file" in plan.refused("invalid_input", *steps)
    plan(op("replace", glob="*", old="1", new="2"))
    assert plan.files() == {"a": b"2\n", "b": b"2\n"}


def test_a_plan_that_ends_where_it_began_makes_no_change(plan):
    assert "Nothing was written" in plan(op("file.create", "d/a"), op("file.delete", "d/a"))
    assert os.listdir(plan.project) == []


def test_a_plan_past_a_limit_is_refused(plan, monkeypatch):
    step = op("file.create", "a", content="12345")
    assert "1,000" in plan.refused("too_large", *[step] * 1001)
    plan.refused("invalid_input")
    plan.refused("timeout", step, deadline=time.monotonic())
    monkeypatch.setattr(stage, "STAGED_LIMIT", 9)
    plan.refused("too_large", step, op("file.copy", "a", to="b"))
