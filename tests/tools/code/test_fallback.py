"""What the actions say when a server gives no answer, part of one, or forbidden places."""

import pytest

from loom_tools.lsp import Answers
from support.repos import write

SHAPES = "class Base:\n    def area(self): ...\nclass Square(Base):\n    def area(self): ...\n"
FILES = {"app/a.py": SHAPES, "app/b.py": "def f(x):\n    x.area()\n"}
ASKED = {
    "definition": ({"name": "area", "path": "app/b.py", "line": 2}, "app/a.py:2-2 def area"),
    "implementations": ({"name": "Base"}, "unknown; 1 candidate\nby name (1):\n  app/a.py:3-4"),
    "callers": ({"name": "Base.area"}, "calls of that name (1):\n  app/b.py:2:x.area() [in f]"),
    "type": ({"name": "Base.area"}, "not inferred.\napp/a.py:2:def area(self)"),
    "references": ({"name": "Base.area"}, "x.area (1):"),
    "impact": ({"name": "Base.area"}, "Used by (1 file):"),
    "problems": ({}, "Incomplete, with nothing found: only the syntax of 2 files"),
}


def answering(result, state="ready", caveat=""):
    return lambda count: Answers("ty", state, caveat, {}, [result] * count)


def location(path):
    start = {"line": 0, "character": 0}
    return {"uri": path.as_uri(), "range": {"start": start, "end": start | {"character": 1}}}


@pytest.mark.parametrize("action", ASKED)
@pytest.mark.parametrize("state", ["missing", "starting", "failed", "indexing"])
def test_without_an_answer_each_action_uses_syntax_and_says_why(code, project, action, state):
    write(project, FILES)
    arguments, expected = ASKED[action]
    said = code(action, server=lambda n: Answers.unanswered("ty", state, "Why.", n), **arguments)
    assert expected in said
    assert said.endswith("Why.")
    assert "resolved by" not in said


def test_an_empty_answer_from_half_an_index_is_marked(code, project):
    write(project, FILES)
    nowhere = answering([], "indexing", "It is indexing.")
    assert code("implementations", name="Base", server=nowhere).endswith("It is indexing.")
    said = code("references", name="Base.area", server=nowhere)
    assert "unresolved, so they may be uses (1):\n  app/b.py:2" in said
    assert said.endswith("It is indexing.")
    clean = answering({"items": []}, "indexing", "It is indexing.")
    write(project, {"a.go": "package a\n"})
    assert code("problems", path="a.go", server=clean).startswith("Incomplete")


def test_problems_without_a_server_finds_syntax_errors(code, project):
    write(project, {"a.py": "x = 1\ndef f(:\n"})
    assert "\na.py:2: error: " in code("problems")


@pytest.mark.parametrize(
    ("file", "scope"),
    [("secret.py", None), ("../secrets/lib.py", None), ("lib.py", "app"), ("../lib.py", "app")],
)
def test_a_place_that_is_off_limits_is_not_named(code, project, file, scope):
    write(project, {**FILES, file: "hunter2 = 1\n"})
    server = answering([location((project / file).resolve())])
    for action in "definition", "references", "implementations", "type":
        said = code(action, server=server, scope=scope, **ASKED["definition"][0])
        assert not any(word in said for word in ("secret", "lib.py", "hunter2"))
        assert action == "implementations" or "deny rule" in said or "within a scope" in said


def test_a_scope_gets_no_type_errors(code, project):
    write(project, FILES)
    error = {"message": "hunter2", "range": location(project)["range"]}
    server = answering({"items": [error]})
    assert "hunter2" in code("problems", server=server)
    assert code("problems", server=server, scope="app").startswith("Incomplete")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.rb", "def load(x) end\nload 1\nsend(:load)\n"),
        ("a.sh", "load() { :; }\nload 1\necho $load\n"),
        ("a.kt", "fun load(f: () -> Unit) {}\nval a = load { }\nval b = ::load\n"),
        ("a.lua", "function load(x) end\nload 'a'\nlocal b = load\n"),
        ("a.py", "def load(f): ...\n@load\n@load.setter\ndef b(): ...\n"),
        ("a.tsx", "function load() {}\nconst a = <load />\nconst b = a < load\n"),
    ],
)
def test_a_call_may_have_no_brackets(code, project, file, text):
    write(project, {file: text})
    assert f"calls of that name (1):\n  {file}:2:" in code("callers", name="load")
