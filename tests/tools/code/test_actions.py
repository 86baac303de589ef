import json
import subprocess
import sys

import pytest

from loom import Server
from loom_tools.code.tool import Code
from loom_tools.syntax.source import LARGEST
from support.repos import write

REGISTRY = "class Registry:\n    def get_all(self): ...\n\ndef get_all(): ...\n"


@pytest.mark.parametrize(
    ("action", "arguments", "kind", "advice"),
    [
        ("symbol", {}, "invalid_input", "needs name"),
        ("search", {}, "invalid_input", "needs pattern"),
        ("impact", {}, "invalid_input", "a file or a name"),
        ("outline", {"language": "cobol"}, "invalid_input", "python, javascript"),
        ("outline", {"path": "notes.txt"}, "invalid_input", "pass language"),
        ("outline", {"path": "gone.py"}, "not_found", "file_search"),
        ("impact", {"path": "gone.md"}, "not_found", "file_search"),
        ("outline", {"path": "../x.py"}, "outside_project", "inside it"),
        ("outline", {"path": "secret.py"}, "denied", "secret"),
        ("outline", {"path": "blob.py"}, "binary", "NUL"),
        ("symbol", {"path": "a.py", "name": "get_al"}, "no_match", "Registry.get_all"),
        ("symbol", {"name": "\0\udc80 ["}, "no_match", "spelling"),
        ("symbol", {"name": "get_all"}, "ambiguous", "b.py:1-1 function get_all"),
        ("symbol", {"name": "x" * 501}, "too_large", "500"),
        ("references", {"name": "a + b"}, "invalid_input", "use search"),
        ("search", {"pattern": "f(("}, "invalid_input", "$$$NAME"),
        ("search", {"pattern": "$$$A"}, "invalid_input", "$$$NAME"),
        ("search", {"pattern": "a = 1\nb = 2", "language": "py"}, "invalid_input", "one piece"),
        ("search", {"pattern": "fn $F() {}"}, "invalid_input", "python"),
        ("search", {"pattern": "x" * 10_001}, "too_large", "10,000"),
    ],
)
def test_bad_input_is_told_what_to_do(code, project, action, arguments, kind, advice):
    files = {"a.py": REGISTRY, "b.py": "def get_all(): ...", "blob.py": b"\0"}
    write(project, files | {"notes.txt": "", "secret.py": ""})
    said = code(action, **arguments)
    assert said.startswith(f"error[{kind}]")
    assert advice in said


def test_language_names_a_scripts_grammar_and_filters_a_folder(code, project):
    write(project, {"run": "def a(): ...", "b.go": "func b() {}", "c.tsx": "let C = () => <p/>"})
    assert code("outline", path="run", language="Python") == "run:1-1 def a()"
    assert code("outline", language="golang") == "b.go:1-1 func b()"
    assert code("outline", language="ts") == "c.tsx:1-1 let C = () =>"


def test_a_definition_wins_over_its_prototype_in_another_file(code, project):
    write(project, {"a.h": "int f(void);", "b.c": "int f(void) { return 1; }", "c.h": "int f();"})
    assert code("symbol", name="f") == "b.c:1-1 function f\nint f(void) { return 1; }"


def test_references_are_grouped_by_receiver_with_the_named_one_first(code, project):
    write(project, {"a.py": "get_all()\nget_all()\nRegistry.get_all()\nget_all_of()\n"})
    assert code("references", name="Registry.get_all").splitlines() == [
        "get_all: 3 references in 1 file",
        "Registry.get_all (1):",
        "  a.py:3:Registry.get_all()",
        "get_all (2):",
        "  a.py:1:get_all()",
        "  a.py:2:get_all()",
        "[loom] syntactic: it matches names, not types, so it joins namesakes and misses aliases."
        " ty is missing.",
    ]


def test_long_answers_are_cut_and_give_their_totals(code, project):
    write(project, {"a.py": "def big():\n" + "    use(12345678901234567890)\n" * 3000 + "x.use()"})
    found = code("references", name="use")
    assert "use (199 of 3,000):" in found
    assert "x.use (1):" in found
    assert "the first 200 of 3,000 matches" in code("search", pattern="use($A)")
    assert "go on with file_read offset=" in code("symbol", name="big")


def test_a_long_outline_drops_methods_before_classes(code, project):
    methods = "".join(f"    def method_{n}(self, argument): ...\n" for n in range(40))
    write(project, {"a.py": "".join(f"class C{n}:\n{methods}" for n in range(40))})
    said = code("outline")
    assert "class C39" in said
    assert "nested definitions were left out" in said
    assert code("outline", name="C39").count("def method_") == 40


def test_a_hit_in_a_minified_line_shows_its_surroundings(code, project):
    write(project, {"a.js": "a();" * 500 + "needle(1);" + "a();" * 500})
    said = code("search", pattern="needle($A)")
    assert "needle(1)" in said
    assert len(said) < 250


def test_a_file_past_the_limit_is_refused_or_noted(code, project):
    write(project, {"big.py": "#" * (LARGEST + 1), "a.py": "def f(): ..."})
    assert code("outline", path="big.py").startswith("error[too_large]")
    assert code("outline").startswith("a.py:1-1 def f()\n[loom] skipped big.py")


def test_deep_nesting_is_no_crash(code, project):
    write(project, {"a.js": "function f() { return " + "[" * 3000 + "x" + "]" * 3000 + " }"})
    assert code("outline") == "a.js:1-1 function f()"
    assert "1 reference in 1 file" in code("references", name="x")


def test_ignored_files_secrets_and_links_are_left_out(code, project):
    write(project, dict.fromkeys(["a.py", "built.py", "secret.py"], "def f(): ..."))
    write(project, {".gitignore": "built.py"})
    (project / "link.py").symlink_to("secret.py")
    assert code("outline") == "a.py:1-1 def f()"


def test_the_index_narrows_the_files(code, project):
    write(project, {"a.py": "send(1)", "b.py": "send(2)"})
    asked = []

    def index(request, seconds):
        asked.append(request["query"])
        return {"names": ["b.py"], "older": 0}

    assert code("search", pattern="send($VALUE)", index=index) == "b.py:1:send(2)"
    assert asked == [["line", "send"]]


def test_running_out_of_time_is_said(code, project):
    write(project, {"a.py": "f()"})
    index = lambda *_: {"names": ["a.py"], "older": 0}  # noqa: E731
    assert "time ran out at a.py" in code("references", name="f", seconds=-1, index=index)


def test_it_is_served_read_only_with_a_small_listing(project):
    write(project, {"a.py": REGISTRY})
    with Server(tools=[Code], project=project).start() as running:
        [listing] = running.tools()
        said = running.call("code", action="symbol", name="Registry.get_all")
    assert said == "a.py:2-2 method Registry.get_all\n    def get_all(self): ..."
    assert listing["annotations"]["readOnlyHint"]
    assert len(json.dumps(listing)) < 1100


def test_naming_a_language_does_not_import_ast_grep():
    check = (
        "import sys, loom_tools.code.tool, loom_tools.syntax.source as s;"
        "print(s.language_of('a.rs').name, s.language_of('rs'), 'ast_grep_py' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "rust None False\n"


def test_a_name_missed_in_a_folder_points_to_the_syntax_error_that_may_hide_it(code, project):
    write(project, {"a.h": "API(Thing *) make(int) = = ;\n"})
    said = code("symbol", name="make")
    assert said.startswith("error[no_match]") and "parser lacks, at a.h:1" in said
