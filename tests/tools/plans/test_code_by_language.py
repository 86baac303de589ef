"""The `code.*` operations, where a language could make them change more than was asked."""

import pytest

from support.repos import write

VUE = '<p :a="f(1)">f(2) {{ f(3) }}</p>\n<script setup>\nf(4)\n</script>\n'


def test_a_rewrite_reaches_a_template_and_leaves_its_text(project, plan):
    write(project, {"a.vue": VUE})
    said = plan({"op": "code.rewrite", "path": "a.vue", "pattern": "f($A)", "new": "g($A)"})
    assert (project / "a.vue").read_text() == VUE.replace("f(", "g(").replace("g(2)", "f(2)")
    assert "3 matches" in said


def test_a_rewrite_that_would_end_an_attribute_early_is_refused(project, plan):
    write(project, {"a.vue": VUE})
    rewrite = {"op": "code.rewrite", "path": "a.vue", "pattern": "f($A)", "new": 'f($A, "b")'}
    assert "line 1" in plan.refused("parse_error", rewrite)


def test_a_php_superglobal_is_not_taken_for_a_hole(project, plan):
    write(project, {"a.php": "<?php f($a);\n"})
    rewrite = {"op": "code.rewrite", "path": "a.php", "pattern": "f($_GET)", "new": "g()"}
    assert "$_GET would stand for any node" in plan.refused("invalid_input", rewrite)


@pytest.mark.parametrize(
    ("file", "form", "old", "content", "new"),
    [
        (
            "a.rb",
            "class A\n  %s\nend\n",
            "# Old.\n  def f\n  end",
            "def f\n  <<E\ntext\nE\nend",
            "def f\n    <<E\ntext\nE\n  end",
        ),
        ("a.rb", "%s\nB = 1\n", "F = <<E\ntext\nE", "F = 2", "F = 2"),
        (
            "a.sh",
            "if a; then\n  %s\nfi\n",
            "f() { :; }",
            "f() {\n  cat <<E\ntext\nE\n}",
            "f() {\n    cat <<E\ntext\nE\n  }",
        ),
        (
            "a.php",
            "<?php\nclass A {\n  %s\n}\n",
            "function f() {}",
            "public function f() {\n  return 'a\nb';\n}",
            "public function f() {\n    return 'a\nb';\n  }",
        ),
        (
            "a.svelte",
            "<script>\n  %s\n</script>\n<p>a</p>\n",
            "function f() {}",
            "function f() {\n  return `a\nb`\n}",
            "function f() {\n    return `a\nb`\n  }",
        ),
        (
            "a.kt",
            "import a.B\n\n%s\n",
            "/** Old. */\nval f: Int\n  get() = 1",
            "val f = 2",
            "val f = 2",
        ),
        ("a.scala", "%s\n\n/** Kept. */\ndef g = 1\n", "def f =\n  1", "def f = 2", "def f = 2"),
        ("a.cs", "class A {\n  %s\n}\n", "/// Old.\n  int f = 1;", "int f = 2;", "int f = 2;"),
        ("a.swift", "enum A {\n  %s\n}\n", "var f: Int { 1 }", "func f() {\n}", "func f() {\n  }"),
        ("a.lua", "%s\nreturn f\n", "-- Old.\nlocal f = function() end", "local f", "local f"),
    ],
)
def test_a_definition_is_replaced_whole_and_strings_stay_as_typed(
    project, plan, file, form, old, content, new
):
    write(project, {file: form % old})
    name = "F" if old.startswith("F") else "f"
    plan({"op": "code.replace", "path": file, "name": name, "content": content})
    assert (project / file).read_text() == form % new


def test_valid_code_that_the_grammar_lacks_is_written_with_a_note(project, plan):
    write(project, {"a.swift": "func f() {}\n"})
    replace = {"op": "code.replace", "path": "a.swift", "name": "f"}
    assert "line 1" in plan.refused("parse_error", replace | {"content": "func f() { g( }"})
    content = "func f() { let a: [3 of Int] = [1, 2, 3] }"
    assert "syntax that the parser lacks" in plan(replace | {"content": content})
    assert (project / "a.swift").read_text() == f"{content}\n"
