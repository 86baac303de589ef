"""What a folder's answer does not rest on is named."""

import subprocess

from support.repos import write

HOME = {"prices.js": "export function total() {}\n"}


def test_a_file_that_holds_the_name_and_has_no_parser_is_named(project, code):
    others = {"a.md": "total", "b.astro": "{total()}", "c.astro": "subtotal", "d.png": b"\0 total"}
    write(project, HOME | others | {"secret.astro": "total"})
    for action in ("references", "impact"):
        assert "Loom cannot parse: b.astro, a.md; content_search" in code(action, name="total")
    assert "cannot parse" not in code("references", name="total", language="js")


def test_such_a_file_is_named_only_when_it_could_hold_the_missing_definition(project, code):
    write(project, HOME | {"a.dart": "int total() => tax();\nint tax() => 1;\n"})
    assert "a.dart" in code("symbol", name="tax")
    assert "a.dart" not in code("symbol", name="total")


def test_a_file_whose_syntax_error_hides_a_use_is_named(project, code):
    write(project, HOME | {"b.js": "let a = ) /total(); b/\n"})
    assert "b.js:1" in code("impact", name="total")


def test_a_virtual_environment_is_left_out_unless_it_is_the_path(project, code):
    library = {"env/pyvenv.cfg": "home = /usr/bin\n", "env/lib/pip/a.py": "def load(): ...\n"}
    write(project, library | {"a.py": "def load(): ...\n"})
    said = code("references", name="load")
    assert "1 reference in 1 file" in said
    assert "[loom] left out env (a virtual environment); to look inside" in said
    assert code("symbol", name="load").startswith("a.py:1-1")
    assert code("outline", path="env") == "env/lib/pip/a.py:1-1 def load()"


def test_a_nested_worktree_is_left_out_and_a_submodule_is_not(project, code):
    write(project, {"a.py": "def load(): ...\n"})
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in ("init", "add a.py", "commit -m first", "worktree add trees/next"):
        subprocess.run([*git, *command.split()], cwd=project, check=True, capture_output=True)
    write(project, {"part/.git": "gitdir: ../.git/modules/part\n", "part/b.py": "load()\n"})
    said = code("references", name="load")
    assert "2 references in 2 files" in said
    assert "left out trees/next (another worktree)" in said


def test_installed_packages_are_left_out(project, code):
    write(project, HOME | {"web/node_modules/a/index.js": "function total() {}\n"})
    assert code("symbol", name="total").startswith("prices.js:1-1")


def test_a_component_whose_script_is_in_another_language_is_named(project, code):
    write(project, HOME | {"a.vue": '<script lang="coffee">\ntotal 1\n</script>\n'})
    assert "the parser lacks, at a.vue:1" in code("impact", name="total")
