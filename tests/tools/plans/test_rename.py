"""`code.rename` and `update_imports`, with real language servers."""

import re
import shutil
import subprocess

import pytest

from loom import Server
from loom_tools import ToolError
from support.home import move_into
from support.repos import write

pytestmark = pytest.mark.slow

SHAPES = """\
class Shape:
    def area(self): ...
class Square(Shape):
    def area(self): return super().area()
class Circle(Shape):
    def area(self): ...
class Field:
    def area(self): ...
"""
USER = """\
from shapes import Circle, Field
Circle().area()  # the area
Field().area()
def f(untyped):
    untyped.area()
    return getattr(untyped, "area")
"""


def has_typescript_7():
    tsc = shutil.which("tsc")
    return tsc and not subprocess.getoutput(f"{tsc} -v").startswith(("Version 5", "Version 6"))


needs_tsc = pytest.mark.skipif(not has_typescript_7(), reason="needs TypeScript 7")


class Project:
    def __init__(self, running, root):
        self.running, self.root = running, root

    def holds(self, files):
        for path in self.root.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        write(self.root, files)

    def plan(self, *operations, **arguments):
        return self.running.call("execute_plan", operations=list(operations), **arguments)

    def __getitem__(self, name):
        return (self.root / name).read_bytes().decode()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("project").resolve()
    with pytest.MonkeyPatch.context() as patch:
        move_into(tmp_path_factory.mktemp("home"), patch)
        with Server(project=root).start() as running:
            yield Project(running, root)


def rename(path, name, to, **more):
    return {"op": "code.rename", "path": path, "name": name, "to": to, **more}


def test_overrides_follow_namesakes_stay_and_doubts_are_listed(served):
    served.holds({"shapes.py": SHAPES, "user.py": USER})
    said = served.plan(rename("shapes.py", "Square.area", "size"))
    assert served["shapes.py"] == SHAPES.replace("area", "size", 4)
    assert served["user.py"] == USER.replace("area", "size", 1)
    assert "check 2 lines:\n[loom]   user.py:5: untyped.area()\n[loom]   user.py:6:" in said
    assert "no new errors" in said
    served.running.call("undo")
    assert (served["shapes.py"], served["user.py"]) == (SHAPES, USER)


def test_re_exports_and_all_follow_in_files_as_people_save_them(served):
    files = {
        "pk/__init__.py": "\ufefffrom .a import flash as flash\r\n__all__ = ['flash']\r\n",
        "pk/a.py": "\ufeffdef flash(): ...\r\n",
        "main.py": "import pk\nfrom pk import flash\nprint('é😀', flash(), pk.flash())",
    }
    served.holds(files)
    said = served.plan(rename("main.py", "flash", "éclair", line=2))
    assert {name: served[name] for name in files} == {
        name: text.replace("flash", "éclair") for name, text in files.items()
    }
    assert "not renamed" not in said


def test_it_sees_earlier_operations_and_lists_lines_as_the_plan_leaves_them(served):
    served.holds({"shapes.py": SHAPES, "user.py": USER})
    said = served.plan(
        {"op": "file.rename", "from": "shapes.py", "to": "forms.py", "update_imports": True},
        {"op": "file.create", "path": "n.py", "content": "import forms\nforms.Shape().area()\n"},
        rename("forms.py", "Shape.area", "size"),
        {"op": "replace", "path": "user.py", "old": '"area"', "new": '"size"'},
        {"op": "file.prepend", "path": "user.py", "content": "\n"},
    )
    assert served["n.py"] == "import forms\nforms.Shape().size()\n"
    assert "Circle().size()" in served["user.py"]
    assert "check 1 line:\n[loom]   user.py:6: untyped.area()" in said


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_new_error_is_reported_once_and_an_old_one_is_not(served, dry_run):
    served.holds({"a.py": "def old(): ...\nold(1)\n"})
    append = {"op": "file.append", "path": "a.py", "content": "old()\n"}
    said = served.plan(rename("a.py", "old", "new"), append, dry_run=dry_run)
    assert said.count("a.py:3: ") == 1
    assert "a.py:2: " not in said
    assert ("new" in served["a.py"]) != dry_run


def test_an_error_that_a_rename_mends_does_not_hide_one_that_it_makes(served):
    served.holds({"a.py": "def old(): ...\nnew()\n"})
    append = {"op": "file.append", "path": "a.py", "content": "old()\n"}
    assert "a.py:3: error: " in served.plan(rename("a.py", "old", "new"), append)


def test_an_old_error_stays_old_when_its_file_moves_and_its_words_change(served):
    served.holds({"pk/a.py": "class Cat: ...\nCat().bark()\n", "u.py": "import pk.a\npk.a.typo\n"})
    assert "no new errors" in served.plan(
        rename("pk/a.py", "Cat", "Lynx"),
        {"op": "file.prepend", "path": "pk/a.py", "content": "\n"},
        {"op": "file.rename", "from": "pk/a.py", "to": "pk/b.py", "update_imports": True},
    )


def test_lines_that_may_compute_the_name_are_listed(served):
    walker = """\
class Walker:
    def visit_call(self): ...
    def a(self, kind): getattr(self, "visit_" + kind)
    def b(self, kind): getattr(self, f"visit_{kind}")
    def c(self, kind): getattr(self, f"leave_{kind}"), getattr(self, kind), "vis" + kind
"""
    user = 'for name in ["visit_call"]:\n    getattr(print, name)\n    getattr(print, "other")\n'
    served.holds({"a.py": walker, "u.py": user})
    said = served.plan(rename("a.py", "Walker.visit_call", "see_call"))
    assert re.findall(r"\]   (\S+): ", said) == ["a.py:3", "a.py:4", "u.py:1", "u.py:2"]


def test_a_subclass_of_the_same_name_stays_and_only_code_in_strings_is_listed(served):
    user = (
        'import a\nclass App(a.App):\n    "Like a.App()."\nrun("a.App()\\n", "My App")\n# "App"\n'
    )
    served.holds({"a.py": "class App: ...\n", "b.py": user})
    said = served.plan(rename("a.py", "App", "Site"))
    assert served["b.py"] == user.replace("(a.App)", "(a.Site)")
    assert "check 1 line:\n[loom]   b.py:4:" in said


def test_a_module_that_is_not_written_yet_is_refused_if_others_import_it(served):
    served.holds({"u.py": "from new import f\n"})
    create = {"op": "file.create", "path": "new.py", "content": "def f(): ...\n"}
    with pytest.raises(ToolError, match="in a second plan"):
        served.plan(create, rename("new.py", "f", "g"))


def test_long_lists_name_every_line_and_keep_the_change_id(served):
    user = "from lost import old\n" + "old()  # and a comment to make this line longer\n" * 300
    served.holds({"a.py": "def old(): ...\n", "u.py": user})
    said = served.plan(rename("a.py", "old", "new"))
    assert f"u.py:{','.join(map(str, range(21, 302)))}\n" in said
    assert "[loom] change: " in said


def test_a_renamed_folder_brings_no_false_errors(served):
    user = "from .old.m import X\n"
    served.holds({"pk/__init__.py": "", "pk/old/m.py": "X = 1\n", "pk/u.py": user})
    move = {"op": "file.rename", "from": "pk/old", "to": "pk/new", "update_imports": True}
    assert "no new errors" in served.plan(move)


def test_a_property_and_its_setter_are_one_thing(served):
    text = "class K:\n  @property\n  def old(s): ...\n"
    text += "  @old.setter\n  def old(s, v): ...\nK().old = 1\n"
    served.holds({"a.py": text})
    served.plan(rename("a.py", "K.old", "new"))
    assert served["a.py"] == text.replace("old", "new")


def test_it_warns_of_a_method_that_no_longer_overrides_a_library(served):
    served.holds({"a.py": "import threading\nclass T(threading.Thread):\n    def run(self): ...\n"})
    assert "a.py:3: T.run overrode run of threading.pyi" in served.plan(
        rename("a.py", "T.run", "go")
    )


@pytest.mark.parametrize(
    ("name", "to", "kind"),
    [
        ("one", "two", "already_exists"),
        ("one", "local", "already_exists"),
        ("one", "len", "already_exists"),
        ("one", "a b", "invalid_input"),
        ("one", "class", "parse_error"),
        ("getcwd", "here", "invalid_input"),
        ("x", "y", "ambiguous"),
        ("absent", "y", "no_match"),
    ],
)
def test_a_rename_that_cannot_be_right_changes_nothing(served, name, to, kind):
    text = "from os import getcwd\ndef one(x): return len(x)\ndef two(x, local): return one(x)\n"
    served.holds({"a.py": text})
    with pytest.raises(ToolError) as caught:
        served.plan(rename("a.py", name, to))
    assert caught.value.kind == kind
    assert served["a.py"] == text


@needs_tsc
def test_typescript_is_renamed_through_re_exports_but_keeps_property_names(served):
    served.holds(
        {
            "tsconfig.json": "{}",
            "a.ts": "\ufeff/* 😀 */ export function f() {}\r\n",
            "index.ts": "export { f } from './a'\n",
            "u.ts": "import { f } from './index'\nconst o = { f }\no.f(); f()\n",
        }
    )
    said = served.plan(rename("a.ts", "f", "g"))
    assert served["a.ts"] == "\ufeff/* 😀 */ export function g() {}\r\n"
    assert served["index.ts"] == "export { g } from './a'\n"
    assert served["u.ts"] == "import { g } from './index'\nconst o = { f: g }\no.f(); g()\n"
    assert "no new errors" in said


@needs_tsc
def test_a_typescript_folder_moves_and_what_the_server_cannot_read_is_listed(served):
    served.holds(
        {
            "tsconfig.json": "{}",
            "lib/a.ts": "import { z } from '../z'\nexport const a = z\n",
            "z.ts": "export const z = 1\n",
            "u.ts": "import { a } from './lib/a'\r\n",
            "v.vue": "<script>import { a } from './lib/a'</script>\n",
        }
    )
    move = {"op": "file.rename", "from": "lib", "to": "src/core", "update_imports": True}
    said = served.plan(move, rename("src/core/a.ts", "a", "b"))
    assert served["src/core/a.ts"] == "import { z } from '../../z'\nexport const b = z\n"
    assert served["u.ts"] == "import { b } from './src/core/a'\r\n"
    assert "v.vue:1:" in said


@pytest.mark.skipif(not shutil.which("gopls"), reason="needs gopls")
def test_go_renames_a_method_with_its_interface_but_cannot_update_imports(served):
    text = "package m\ntype I interface{ Old() }\ntype T int\nfunc (T) Old() {}\nvar _ I = T(0)\n"
    served.holds({"go.mod": "module m\ngo 1.21\n", "a.go": text})
    served.plan(rename("a.go", "T.Old", "New"))
    assert served["a.go"] == text.replace("Old", "New")
    with pytest.raises(ToolError, match="gopls cannot update imports"):
        served.plan({"op": "file.rename", "from": "a.go", "to": "b/a.go", "update_imports": True})
