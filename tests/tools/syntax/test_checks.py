import subprocess
import sys

import pytest

from loom_tools.files.edit import FileEdit
from loom_tools.files.write import FileWrite
from loom_tools.syntax import checks
from support.repos import write

NEWER = [
    "type Pair[T = int] = tuple[T, T]\n",
    "def first[\n    T: (list[int], str),\n    *U,\n](a: T): ...\n",
    'print(f"{a["b"]} {\n    c\n}")\n',
    'query = t"select {a}"\n',
    "try: a\nexcept A, b.B: pass\n",
    "lazy import json\n",
]


@pytest.mark.parametrize("spell", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("path", "source", "new", "place"),
    [
        ("a.py", "if é:\n    a\n    X\n", "  b", "line 3, column 6 (unexpected indent)"),
        ("a.py", "def f():\n    a\nX\n", "return", "line 3, column 1 ('return' outside"),
        ("a.py", "a\nX\n", "print 'a'", "line 2, column 1"),
        ("a.py", "a\nX\n", 'b = f"a\nc = "', "line 2, column"),
        ("a.py", "a\nX\n", "'\0'", "line 2, column 2"),
        ("a.js", "// é\nf(X);\n", "a b", "line 2, column"),
        ("a.go", "package a\nvar a = X\n", "(1", "line 2, column"),
    ],
)
def test_a_write_that_breaks_the_syntax_is_made_and_says_where(
    project, direct, spell, path, source, new, place
):
    for tool, arguments in [
        (FileEdit, {"old_string": "X", "new_string": new}),
        (FileWrite, {"content": source.replace("X", new), "force": True}),
    ]:
        write(project, {path: spell(source)})
        note, last = direct(tool, path=path, **arguments).splitlines()[-2:]
        assert note.startswith(f"[loom] {path} parsed before") and place in note
        assert last.startswith("[loom] change: ")
        assert (project / path).read_bytes() == spell(source.replace("X", new)).encode()


@pytest.mark.parametrize("newer", NEWER)
def test_newer_python_is_no_error_and_hides_none(project, direct, newer):
    write(project, {"a.py": "X\nY\n"})
    assert "syntax" not in direct(FileEdit, path="a.py", old_string="X\n", new_string=newer)
    said = direct(FileEdit, path="a.py", old_string="Y", new_string="y\n y", dry_run=True)
    assert f"syntax error at line {newer.count(chr(10)) + 2}," in said


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.txt", "a", "("),
        ("a.c", None, "("),
        ("a.py", "(", "(("),
        ("a.py", "a", "'\\d' is 1"),
        ("a.py", "a", "-" * 100_000 + "1"),
        ("a.py", "a", "(\n" + "#" * checks.CHECKED),
    ],
    ids=["not source", "new C", "broken before", "only warnings", "too deep", "too large"],
)
def test_other_writes_get_no_such_line(project, direct, path, before, after):
    write(project, {path: before} if before else {})
    assert "syntax" not in direct(FileWrite, path=path, content=after)


def test_a_parser_that_panics_fails_no_write(project, direct, monkeypatch):
    def panic(*_):
        raise BaseException

    monkeypatch.setattr("ast_grep_py.SgRoot", panic)
    write(project, {"a.js": "a"})
    assert "[loom] change: " in direct(FileWrite, path="a.js", content="(")


def test_no_parser_is_loaded_for_other_files_or_for_sound_python():
    script = (
        "import sys, loom_tools.files.edit, loom_tools.syntax.checks as checks;"
        "checks.new_error_note('a.md', b'a', b'('); checks.new_error_note('a.py', b'a', b'b');"
        "print('ast_grep_py' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.py", "".join(" " * depth + 'if f"a":\n' for depth in range(700))),
        ("A.java", "/* " * 80_000),
    ],
    ids=["aborts", "spins"],
)
def test_text_that_defeats_the_parser_is_written_all_the_same(project, loom, path, content):
    write(project, {path: "\n"})
    loom.call("decision_log", node_type="goal", title="A", files=["a.py::f"])
    assert "[loom] change: " in loom.call("file_write", path=path, content=content)
    assert (project / path).read_text() == content


def test_the_line_comes_through_a_running_server(project, loom):
    write(project, {"a.rs": "fn f() {}\n"})
    said = loom.call("file_edit", path="a.rs", old_string="}", new_string="")
    assert "now has a syntax error at line 1" in said
