import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest

from loom_tools.plans import leftovers
from support.repos import write

CART = "# é\nclass Cart:\n    @cached\n    def total(self):\n        return 1\n\n    size = 2\n"
TOTAL = "    @cached\n    def total(self):\n        return 1"


def replace(path, name, content):
    return {"op": "code.replace", "path": path, "name": name, "content": content}


def rewrite(pattern, new, **fields):
    where = {} if "path" in fields else {"glob": "*"}
    return {"op": "code.rewrite", "pattern": pattern, "new": new, **where, **fields}


@pytest.mark.parametrize("spell", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    "content",
    [
        "@cached\ndef total(self):\n    return 'ü'\n",
        "\n        @cached\n        def total(self):\n            return 'ü'",
        "@cached\r\n    def total(self):\r\n        return 'ü'",
        "@cached\ndef total(self):\n\treturn 'ü'",
    ],
    ids=["flush", "deeper", "first line bare", "tabs"],
)
def test_a_definition_is_swapped_at_its_own_depth(plan, project, spell, content):
    write(project, {"a.py": spell(CART)})
    plan(replace("a.py", "Cart.total", content))
    assert plan.files() == {"a.py": spell(CART.replace("1", "'ü'")).encode()}


def test_a_docstring_moves_with_its_definition_and_other_strings_keep_their_text(plan, project):
    write(project, {"a.py": CART})
    said = plan(
        replace("a.py", "total", 'def total():\n    """A\n    b"""\n\n    return """\nc"""')
    )
    new = '    def total():\n        """A\n        b"""\n\n        return """\nc"""'
    assert (project / "a.py").read_text() == CART.replace(TOTAL, new)
    assert "decorators or doc comment of Cart.total went too" in said


def test_empty_content_removes_a_definition(plan, project):
    write(project, {"a.py": CART})
    plan(replace("a.py", "total", ""))
    assert (project / "a.py").read_text() == CART.replace(TOTAL + "\n", "")


@pytest.mark.parametrize(
    ("path", "source", "content"),
    [
        ("a.go", "package a\n\nfunc f() int {\n\treturn 1\n}\n", "func f() int {\n    return 2\n}"),
        ("a.ts", "class A {\n  f() {\n    return 1;\n  }\n}\n", "f() {\n  return 2;\n}"),
        ("a.js", "class A {\n  f() {\n    `\n1`;\n  }\n}\n", "f() {\n  `\n2`;\n}"),
        ("a.rs", "impl A {\n  /// D\n  fn f() { 1; }\n}\n", "/// D\nfn f() { 2; }"),
        ("A.java", "class A {\n\tint f() {\n\t\treturn 1;\n\t}\n}\n", "int f() {\n  return 2;\n}"),
        ("a.c", "int f(void) { return 1; }\n", "int f(void) { return 2; }"),
        ("a.cpp", "struct A {\n  int f() { return 1; }\n};\n", "int f() { return 2; }"),
        ("a.ex", "defmodule A do\n  def f do\n    1\n  end\nend\n", "def f do\n  2\nend"),
    ],
)
def test_each_language_takes_a_definition_and_refuses_a_broken_one(
    plan, project, path, source, content
):
    write(project, {path: source})
    assert "syntax error" in plan.refused("parse_error", replace(path, "f", content + " ("))
    plan(replace(path, "f", content))
    assert (project / path).read_text() == source.replace("1", "2")


def test_bad_indentation_is_refused_with_its_line(plan, project):
    write(project, {"a.py": CART})
    said = plan.refused("parse_error", replace("a.py", "total", "def total():\n    a\n      b"))
    assert "line 5" in said and "unexpected indent" in said and "\n5\t          b\n" in said


def test_a_file_that_is_already_broken_may_be_edited_but_not_made_worse(plan, project):
    write(project, {"a.py": "def f():\n    a\n\n\ndef g():\n    b = = 1\n"})
    plan.refused("parse_error", replace("a.py", "f", "def f():\n    c = = 2"))
    assert "+    c" in plan(replace("a.py", "f", "def f():\n    c"))


@pytest.mark.parametrize(
    ("source", "pattern", "new", "expected"),
    [
        ("f('é', f(b))  # f(c)", "f($$$A)", "g($$$A)", "g('é', g(b))  # f(c)"),
        ("f(a, b)", "f($A, $B)", "f($B, $A)", "f(b, a)"),
        ("f(); f(a,)", "f($$$A)", "g($$$A, z=1)", "g(z=1); g(a, z=1)"),
        ("f(); f(a)", "f($$$A)", "g(1, $$$A)", "g(1); g(1, a)"),
        ("f(\n  a,  # c\n  b,\n)", "f($$$A)", "g($$$A)", "g(\n  a,  # c\n  b,\n)"),
        ("a.f().f().f()", "$X.f()", "$X.g()", "a.g().g().g()"),
        ("if a:\n  f(b)", "f($A)", "if $A:\n  g()", "if a:\n  if b:\n    g()"),
        (
            "while a:\n  b()\n  c()",
            "while $A:\n  $$$B",
            "with x:\n  if $A:\n    $$$B",
            "with x:\n  if a:\n    b()\n    c()",
        ),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_rewrite_fills_its_holes(plan, project, source, pattern, new, expected, end):
    write(project, {"a.py": f"\ufeff{source}\n".replace("\n", end)})
    plan(rewrite(pattern, new, path="a.py"))
    assert plan.files() == {"a.py": f"\ufeff{expected}\n".replace("\n", end).encode()}


def test_a_rewrite_lists_the_text_matches_that_the_whole_plan_leaves(plan, project):
    files = {
        "a.py": "from b import old\n__all__ = ['old']\nold(older)\n",
        "README.md": "Use old.\n",
    }
    write(project, files | {"skip.py": "old()\n", ".env": "old\n", "blob": b"\0 old"})
    said = plan(
        rewrite("old($$$A)", "new($$$A)", glob="*.py", exclude=["skip.py"], expect=1),
        {"op": "replace", "path": "a.py", "old": "import old", "new": "import new"},
        dry_run=True,
    )
    assert [line[7:].strip() for line in said.splitlines() if line.startswith("[loom]")] == [
        "operations[0]: 1 match in 1 file, by syntax alone: this is not a semantic rename",
        "text matches of old are left on 3 lines:",
        "a.py:2: __all__ = ['old']",
        "README.md:1: Use old.",
        "skip.py:1: old()",
        "dry run: nothing was written",
    ]


def test_the_list_of_text_matches_is_bounded_in_length_and_time(plan, project, monkeypatch):
    write(project, {"a.py": "old()\n" + "# old\n" * 500, "b.md": "old"})
    monkeypatch.setattr(leftovers, "_SECONDS", -1)
    said = plan(rewrite("old()", "new()"))
    assert "left on 500 lines; not every file was searched" in said
    assert said.count("a.py:") == 20


def test_a_glob_passes_over_languages_that_the_pattern_does_not_suit(plan, project):
    write(project, {"a.py": "a is None\n", "b.go": "package b\n", "c.txt": "a is None\n"})
    assert "1 match in 1 file" in plan(rewrite("$A is None", "not $A"))


@pytest.mark.parametrize(
    ("path", "plain", "fuller", "pattern"),
    [
        ("a.js", "if (old) { x() }", "if (old) { x() } else { y() }", "if (old) { $$$B }"),
        ("a.js", "let old = 1;", "let old = 1, b = 2;", "let old = $B"),
        ("a.py", "def old(): pass", "async def old(): pass", "def old(): $B"),
        ("a.py", "from old import b", "from old import b, c", "from old import $B"),
    ],
)
def test_a_rewrite_leaves_a_match_that_would_lose_code(plan, project, path, plain, fuller, pattern):
    operation = rewrite(pattern, pattern.replace("old", "young"))
    write(project, {path: f"{plain}\n{fuller}\n"})
    assert f"left 1 holding code that pattern lacks: {path}:2" in plan(operation)
    assert (project / path).read_text() == f"{plain.replace('old', 'young')}\n{fuller}\n"
    assert "would be lost" in plan.refused("no_match", operation)


def test_a_rewrite_may_drop_what_a_nameless_hole_matched(plan, project):
    write(project, {"a.py": "f(a, b, c, d)\n"})
    plan(rewrite("f($_, $B, $$$)", "g($B)"))
    assert (project / "a.py").read_text() == "g(b)\n"


def test_a_rewrite_does_not_indent_the_inside_of_a_new_string(plan, project):
    write(project, {"a.js": "{\n  f(a);\n}\n"})
    plan(rewrite("f($A)", "g(`x\ny`,\n  $A)"))
    assert (project / "a.js").read_text() == "{\n  g(`x\ny`,\n    a);\n}\n"


@pytest.mark.parametrize(
    ("source", "new", "warned"),
    [
        ("f(a + b)", "$X * 2", True),
        ("3 * f(a)", "$X + 2", True),
        ("f(a) * 3", "$X + 2", True),
        ("f(a + b)", "($X) * 2", False),
        ("3 + f(a) + f(1 + f(b))", "g($X)", False),
        ("3 + f(a)", "$X * 2", False),
    ],
)
def test_a_rewrite_says_when_operators_group_differently(plan, project, source, new, warned):
    write(project, {"a.py": f"\n{source}\n"})
    assert ("new needs brackets: a.py:2" in plan(rewrite("f($X)", new))) == warned


@pytest.mark.parametrize(
    ("path", "source", "content", "said"),
    [
        ("a.js", "export function f() {}\n", "function f() {}", "the export of f went too"),
        ("a.c", "int f(void) { EACH(a) b = ; }\n", "int f(void) {}", "blurs the extent of f"),
    ],
)
def test_a_swap_points_out_what_else_it_may_have_taken(plan, project, path, source, content, said):
    write(project, {path: source})
    assert said in plan(replace(path, "f", content))


def test_a_definition_that_mixes_tabs_and_spaces_as_its_file_does_is_kept_so(plan, project):
    old = "int\n      f()\n      {\n\treturn 1;\n      }"
    write(project, {"a.cpp": f"struct A {{\n      {old}\n      {old.replace('f', 'g')}\n}};\n"})
    before = (project / "a.cpp").read_text()
    plan(replace("a.cpp", "f", old.replace("1", "2")))
    assert (project / "a.cpp").read_text() == before.replace("1", "2", 1)


def test_a_comment_that_a_rewrite_drops_is_pointed_out(plan, project):
    write(project, {"a.js": "f(/* why */ a);\n"})
    assert "a comment inside a match was dropped" in plan(rewrite("f($A)", "g($A)"))


@pytest.mark.parametrize(
    ("kind", "said", "operation"),
    [
        ("no_match", "Cart.total", replace("a.py", "totl", "x = 1")),
        ("ambiguous", "f:1", replace("b.py", "f", "x = 1")),
        ("invalid_input", "Use replace", replace("c.txt", "f", "x")),
        ("invalid_input", "Use replace", rewrite("f()", "g()", path="c.txt")),
        ("no_match", "Use replace", rewrite("f()", "g()", glob="*.txt")),
        ("invalid_input", "does not parse", rewrite("nowhere(", "g()")),
        ("invalid_input", "$B", rewrite("f($A)", "g($B)")),
        ("no_match", "Nothing matches", rewrite("h()", "g()")),
        ("no_match", "1 in b.py", rewrite("f($A)", "g($A)", expect=2)),
        ("parse_error", "b.py, at line 3", rewrite("f($A)", "g($A")),
    ],
)
def test_a_bad_operation_says_what_to_do_and_changes_nothing(plan, project, kind, said, operation):
    write(project, {"a.py": CART, "b.py": "def f(): 1\ndef f(): 2\nf(1)\n", "c.txt": "f()"})
    assert said in plan.refused(kind, operation)


def test_a_rename_across_a_real_package_passes_its_tests_and_is_undone_exactly(plan, project, loom):
    if not (find_spec("test") and (suite := find_spec("test.test_tomllib"))):
        pytest.skip("this Python was installed without its test suite")
    for spec, folder in (find_spec("tomllib"), "tomllib"), (suite, "checks"):
        copytree(Path(spec.origin).parent, project / folder, ignore=ignore_patterns("__pycache__"))
    before = plan.files()

    def run_its_tests():
        arguments = [
            "-B",
            "-m",
            "unittest",
            "checks.test_data",
            "checks.test_error",
            "checks.test_misc",
        ]
        done = subprocess.run([sys.executable, *arguments], cwd=project, capture_output=True)
        return done.returncode, done.stderr.split(b"Ran ")[1].split()[0]

    passing = run_its_tests()
    operations = [
        rewrite("loads", "parse_text", glob="*.py"),
        rewrite("skip_chars", "skip_over", glob="*.py"),
        {"op": "replace", "path": "tomllib/__init__.py", "old": '"loads"', "new": '"parse_text"'},
    ]
    # By syntax alone, `json.loads` is renamed too.
    operations.append(rewrite("json.parse_text($$$A)", "json.loads($$$A)", glob="*.py"))
    loom.call("execute_plan", operations=operations)
    after = plan.files()
    assert b"def parse_text(" in after["tomllib/_parser.py"]
    assert b"tomllib.parse_text(" in after["checks/test_error.py"]
    assert run_its_tests() == passing == (0, passing[1]) and int(passing[1]) > 10

    loom.call("undo")
    assert plan.files() == before
