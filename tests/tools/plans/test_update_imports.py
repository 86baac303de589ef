"""Renames without a working language server. `update_imports` for Python needs none."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from loom_tools import ToolError
from loom_tools.lsp import Answers
from support.repos import write

PACKAGE = {"pk/__init__.py": "", "pk/a.py": "X = 1\n", "pk/z.py": "", "pk/sub/__init__.py": ""}


class NoServers:
    """The host of a Loom that has no language servers."""

    def environment(self):
        return {}

    def __getattr__(self, name):
        raise ToolError("There is no language server.", "unavailable")


@pytest.fixture
def move(plan, project):
    plan.host = NoServers()

    def move(old, new, files, *earlier):
        write(project, PACKAGE | files)
        op = {"op": "file.rename", "from": old, "to": new, "update_imports": True}
        said = plan(*earlier, op)
        return SimpleNamespace(said=said, files={k: v.decode() for k, v in plan.files().items()})

    return move


def imports(project, module):
    subprocess.run([sys.executable, "-BSc", f"import {module}"], cwd=project, check=True)


@pytest.mark.parametrize(
    ("before", "renamed", "moved"),
    [
        ("from pk.a import X", "from pk.b import X", "from pk.sub.b import X"),
        ("from .a import X", "from .b import X", "from .sub.b import X"),
        ("import pk.a\npk.a.X", "import pk.b\npk.b.X", "import pk.sub.b\npk.sub.b.X"),
        ("import pk.a as m", "import pk.b as m", "import pk.sub.b as m"),
        ("from . import a\na.X", "from . import b\nb.X", "from .sub import b\nb.X"),
        ("from . import z, a", "from . import z, b", "from .sub import b\nfrom . import z"),
        (
            "from pk import a\nb = a.X",
            "from pk import b as a\nb = a.X",
            "from pk.sub import b as a\nb = a.X",
        ),
        (
            "if 1:\r\n  from . import (\r\n    a,\r\n    z,\r\n  )",
            "if 1:\r\n  from . import (\r\n    b,\r\n    z,\r\n  )",
            "if 1:\r\n  from .sub import b\r\n  from . import (\r\n    z,\r\n  )",
        ),
        (
            "\ufeff'é😀'; from . import a; __all__ = ['a']",
            "\ufeff'é😀'; from . import b; __all__ = ['b']",
            "\ufeff'é😀'; from .sub import b; __all__ = ['b']",
        ),
    ],
)
@pytest.mark.parametrize("to", ["pk/b.py", "pk/sub/b.py"])
def test_each_form_of_import_follows_the_module(move, project, before, renamed, moved, to):
    result = move("pk/a.py", to, {"pk/user.py": before})
    assert result.files["pk/user.py"] == (renamed if to == "pk/b.py" else moved)
    imports(project, "pk.user")


def test_a_moved_file_keeps_its_own_relative_imports(move, project):
    result = move("pk/a.py", "pk/sub/a.py", {"pk/a.py": "from . import z\nfrom .sub import *\n"})
    assert result.files["pk/sub/a.py"] == "from .. import z\nfrom . import *\n"
    imports(project, "pk.sub.a")


def test_a_folder_moves_with_imports_into_and_out_of_it(move, project):
    files = {"pk/sub/s.py": "from ..a import X\nfrom . import t\n", "pk/sub/t.py": ""}
    result = move("pk/sub", "top", files | {"main.py": "import pk.sub.s\npk.sub.s.X\n"})
    assert result.files["top/s.py"] == "from pk.a import X\nfrom . import t\n"
    assert result.files["main.py"] == "import top.s\ntop.s.X\n"
    imports(project, "main")


def test_a_function_named_as_its_module_keeps_its_name(move, project):
    files = {"pk/__init__.py": "from .a import a\n", "pk/a.py": "def a(): ...\n"}
    result = move("pk/a.py", "pk/b.py", files | {"main.py": "from pk import a\n"})
    assert result.files["main.py"] == "from pk import a\n"
    imports(project, "main")


def test_a_module_of_the_same_name_elsewhere_is_left_alone(move):
    files = {"one/util.py": "", "two/util.py": "", "one/m.py": "import util\n"}
    result = move("one/util.py", "one/text.py", files | {"two/m.py": "import util\n"})
    assert result.files["one/m.py"] == "import text\n"
    assert result.files["two/m.py"] == "import util\n"


def test_it_sees_a_file_that_the_plan_made(move):
    create = {"op": "file.create", "path": "new/n.py", "content": "from pk.a import X\n"}
    assert move("pk/a.py", "pk/b.py", {}, create).files["new/n.py"] == "from pk.b import X\n"


def test_it_lists_what_it_could_not_update_and_admits_to_no_check(move):
    files = {"t.py": "# pk.a\npatch('pk.a.X')\n", "bad.py": "import pk.a\ndef (\n"}
    said = move("pk/a.py", "pk/b.py", files | {"pyproject.toml": "run = 'pk.a:X'\n"}).said
    for place in "t.py:2:", "bad.py:1:", "pyproject.toml:1:", "new errors are not known":
        assert place in said
    assert "t.py:1:" not in said


def test_without_its_server_another_language_is_refused(plan, project):
    plan.host = NoServers()
    write(project, {"a.ts": "export const a = 1\n"})
    op = {"op": "file.rename", "from": "a.ts", "to": "b.ts", "update_imports": True}
    assert "Leave out update_imports" in plan.refused("unavailable", op)
    plan.refused("unavailable", {"op": "code.rename", "path": "a.ts", "name": "a", "to": "b"})


def test_an_answer_from_half_an_index_renames_nothing(plan, project):
    class HalfIndexed(NoServers):
        def request(self, name, arguments, keywords, wait):
            results = [[] for _ in arguments[1]]
            return Answers("tsc", "indexing", "It is still indexing.", {}, results).to_json()

    plan.host = HalfIndexed()
    write(project, {"a.ts": "export function a() {}\n"})
    op = {"op": "code.rename", "path": "a.ts", "name": "a", "to": "b"}
    assert "still indexing" in plan.refused("unavailable", op)
