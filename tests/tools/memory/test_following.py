"""A decision stays with its code, and says truly what became of it."""

import shutil
import time

import pytest

from loom import Server
from loom.dashboard import records
from loom_tools import Context, ToolSettings
from loom_tools.files.read import FileRead
from loom_tools.memory.own_renames import note_renames
from support.repos import commit, git, write
from support.waiting import until

pytestmark = pytest.mark.slow

TOTAL = "def total(items):\n    return sum(item.cents * item.count for item in items)\n"
SIZE = "def size(items):\n    return len(items)\n"
CART = f"import os\n\n\n{TOTAL}\n\n{SIZE}"
FRESH = "Nothing is stale."


def told(loom, path, **arguments):
    text = loom.call("file_read", path=path, **arguments)
    return [line[7:] for line in text.splitlines() if line.startswith("[loom] decision ")]


def rename(loom, path, to):
    loom.call("execute_plan", operations=[{"op": "file.rename", "path": path, "to": to}])


def test_a_decision_follows_git_mv_through_commits_and_a_rewrite(repo, loom, log, ask):
    commit(repo, {"cart.py": CART, "other.py": "import sys\n"})
    id = log("Cents", files=["cart.py"])
    git(repo, "mv", "cart.py", "basket.py")
    assert ask("stale") == FRESH
    assert "files: basket.py (was cart.py)" in ask("for_path", path="basket.py")
    commit(repo, {})
    (repo / "shop").mkdir()
    git(repo, "mv", "basket.py", "shop/trolley.py")
    commit(repo, {})
    commit(repo, {"shop/trolley.py": "def nothing_alike(): ...\n"})
    assert id in ask("for_path", path="shop")
    [line] = told(loom, "shop/trolley.py")
    assert "logged on cart.py; stale: shop/trolley.py changed in nothing_alike" in line
    assert told(loom, "other.py") == []

    loom.call("decision_log", id=id, status="confirmed")
    assert told(loom, "shop/trolley.py") == [f"decision {id}: Cents"]


def test_a_decision_follows_looms_rename_without_git_and_comes_back_with_undo(project, loom, log):
    write(project, {"cart.py": CART})
    id = log("Cents", files=["cart.py"])
    rename(loom, "cart.py", "basket.py")
    write(project, {"basket.py": "def nothing_alike(): ...\n"})
    [line] = told(loom, "basket.py")
    assert id in line and "logged on cart.py" in line
    write(project, {"basket.py": CART})
    loom.call("undo")
    assert told(loom, "cart.py") == [f"decision {id}: Cents"]


def test_a_file_that_was_moved_and_edited_is_known_by_its_wording(project, loom, log, ask):
    write(project, {"cart.js": CART, "empty.py": ""})
    id, _ = log("Cents", files=["cart.js"]), log("Nothing", files=["empty.py"])
    (project / "cart.js").unlink()
    (project / "empty.py").unlink()
    write(project, {"cart.ts": CART + "x = 1\n", "blank.py": "", "b.js": SIZE})
    assert "stale: cart.ts changed" in ask("node", id=id)
    assert "stale: empty.py was deleted" in ask("stale")
    assert id in told(loom, "cart.ts")[0]
    assert told(loom, "blank.py") == told(loom, "b.js") == []


def test_a_symbol_is_followed_through_a_rename_and_a_move(project, loom, log, ask):
    write(project, {"cart.py": CART, "user.py": "from cart import total\n"})
    id = log("Cents", files=["cart.py::total"])
    write(project, {"cart.py": CART.replace("total", "price")})
    assert told(loom, "cart.py") == [f"decision {id} on price (logged on cart.py::total): Cents"]

    write(project, {"cart.py": SIZE, "money/sums.py": TOTAL})
    assert ask("stale") == FRESH
    assert "on total (logged on cart.py::total)" in told(loom, "money/sums.py")[0]
    assert told(loom, "user.py") == told(loom, "cart.py") == []

    rename(loom, "money", "cash")
    assert id in ask("for_path", path="cash/sums.py::total")
    shutil.rmtree(project / "cash")
    assert "stale: cart.py::total was deleted" in ask("stale")


def test_a_deleted_symbol_is_not_taken_for_a_neighbour_that_looks_the_same(project, log, ask):
    write(project, {"a.py": SIZE + SIZE.replace("size", "count")})
    log("Cheap", files=["a.py::size"])
    write(project, {"a.py": SIZE.replace("size", "count")})
    assert "stale: a.py::size was deleted" in ask("stale")


def test_layout_makes_nothing_stale_and_the_line_says_what_changed(project, log, ask):
    write(project, {"cart.py": CART + "X = f('a', 1)\n", "é.txt": "One é\n\nTwo\nlines\n"})
    code, prose = log("Code", files=["cart.py"]), log("Prose", files=["é.txt"])
    formatted = CART.replace("    ", "\t").replace("(item", "(\nitem") + 'X = f(\n"a",\n1,\n)\n'
    write(project, {"cart.py": formatted, "é.txt": "\ufeffOne  é\r\n\r\nTwo lines".encode()})
    assert ask("stale") == FRESH

    write(project, {"cart.py": formatted.replace("len(", "max("), "é.txt": "One é\n\n2\nlines\n"})
    assert "stale: cart.py changed in size)" in ask("node", id=code)
    assert "stale: é.txt changed in lines 3-4)" in ask("node", id=prose)
    write(project, {"é.txt": "One é\n"})
    assert "stale: é.txt changed, losing 1 paragraph)" in ask("node", id=prose)


def test_on_another_branch_the_line_names_the_one_it_was_logged_on(repo, log, ask):
    commit(repo, {"cart.py": CART})
    git(repo, "switch", "-qc", "coupons")
    commit(repo, {"cart.py": CART.replace("len(", "max("), "coupon.py": "RATE = 0.9\n"})
    edited, new = log("A", files=["cart.py"]), log("B", files=["coupon.py"])
    git(repo, "switch", "-q", "-")
    assert "cart.py changed in size; logged on the branch coupons" in ask("node", id=edited)
    assert "coupon.py is not here; logged on the branch coupons" in ask("node", id=new)
    git(repo, "switch", "-q", "-")
    assert ask("stale") == FRESH


@pytest.mark.parametrize(
    ("target", "files"),
    [
        ("api/", {"api/a.py", "api/b.md", "api/v1/c.py"}),
        ("api/*.py", {"api/a.py"}),
        ("*.py", {"api/a.py", "api/v1/c.py", "apiary.py"}),
    ],
)
def test_a_decision_on_a_folder_or_glob_is_shown_for_its_files(project, log, ask, target, files):
    names = ["api/a.py", "api/b.md", "api/v1/c.py", "apiary.py"]
    write(project, dict.fromkeys(names, "1"))
    id = log("Versioned", files=[target])
    write(project, dict.fromkeys(names, "2"))
    assert {name for name in names if id in ask("for_path", path=name)} == files
    assert ask("stale") == FRESH


def test_a_folders_decision_comes_once_for_all_its_files(project, loom, log, ask):
    write(project, {"api/a.py": "", "api/v1/b.py": ""})
    id = log("Versioned", files=["api"])
    assert told(loom, "api/v1/b.py") == [f"decision {id}: Versioned"]
    assert told(loom, "api/a.py") == []
    assert id in ask("for_path", path="api/v1")
    shutil.rmtree(project / "api")
    assert "stale: api/ was deleted or moved" in ask("stale")


def test_a_client_is_told_once_and_again_after_a_change(project, loom, log):
    write(project, {"a.py": "x = 0\n"})
    id, said = log("Cents", files=["a.py"]), []
    for number in range(10):
        said.append(loom.call("file_read", path="a.py"))
        old, new = f"x = {number}", f"x = {number + 1}"
        said.append(loom.call("file_edit", path="a.py", old_string=old, new_string=new))
    assert [id in text for text in said] == [True, True] + [False] * 18
    assert "stale" in said[1]

    with Server(project=project).start() as other:
        assert told(other, "a.py")
    loom.call("decision_log", id=id, status="confirmed")
    assert told(loom, "a.py") and not told(loom, "a.py")


def test_a_client_is_told_again_after_a_long_gap(project, workspace, tmp_path, log, monkeypatch):
    def notes():
        arguments = {"settings": ToolSettings(), "host": None, "deadline": 0, "state": None}
        ctx = Context(workspace=workspace, client="", **arguments)
        ctx.conversation = str(tmp_path / "told")
        FileRead(ctx, "a.py")
        return ctx.notes

    write(project, {"a.py": "x = 0\n"})
    log("Cents", files=["a.py"])
    assert notes() and not notes()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600)
    assert notes() and not notes()


def test_a_symbols_decision_waits_until_its_lines_are_in_view(project, loom, log):
    write(project, {"cart.py": CART})
    total, size = (log(name, files=[f"cart.py::{name}"]) for name in ("total", "size"))
    assert told(loom, "cart.py", limit=3) == []
    assert told(loom, "cart.py", offset=-1) == [f"decision {size} on size: size"]
    edit = loom.call("file_edit", path="cart.py", old_string="import os", new_string="import re")
    assert total not in edit
    assert total in loom.call("file_edit", path="cart.py", old_string="sum(", new_string="max(")


def test_what_a_formatter_adds_to_wrap_a_line_is_layout_and_other_parentheses_are_not(
    project, log, ask
):
    one_line = "from a import b, c\nx = (b + c) * 2\nif b and c:\n    y = 'one two'\n"
    wrapped = (
        "from a import (\n    b,\n    c,\n)\nx = (\n    b + c\n) * 2\n"
        'if (\n    b\n    and c\n):\n    y = (\n        "one "\n        "two"\n    )\n'
    )
    write(project, {"a.py": one_line})
    id = log("Cents", files=["a.py"])
    write(project, {"a.py": wrapped})
    assert ask("stale") == FRESH
    for old, new in ("(b + c)", "b + c"), ("'one two'", "('one two',)"):
        write(project, {"a.py": one_line.replace(old, new)})
        assert id in ask("stale")


def test_a_deleted_file_or_symbol_is_not_taken_for_a_copy_that_was_there_too(repo, loom, log, ask):
    commit(repo, {"a/cart.py": CART, "b/cart.py": CART, "near.py": CART + "x = 1\n"})
    file, symbol = log("File", files=["a/cart.py"]), log("Symbol", files=["a/cart.py::total"])
    shutil.rmtree(repo / "a")
    for files in {}, {"later.py": CART.replace("total", "sum_up")}, {"unrelated.py": ""}:
        assert "stale: a/cart.py was deleted" in ask("node", id=file)
        assert "stale: a/cart.py::total was deleted" in ask("node", id=symbol)
        assert told(loom, "b/cart.py") == told(loom, "near.py") == []
        commit(repo, files)


def test_another_branchs_file_is_not_taken_for_one_like_it_here(repo, log, ask):
    commit(repo, {"first.py": CART + "x = 1\n"})
    git(repo, "switch", "-qc", "second")
    commit(repo, {"second.py": CART})
    id = log("Cents", files=["second.py"])
    git(repo, "switch", "-q", "-")
    assert "second.py is not here; logged on the branch second" in ask("node", id=id)


def test_without_git_an_older_copy_is_not_taken_for_a_deleted_file(project, loom, log, ask):
    write(project, {"cart.py": CART, "copy.py": CART})
    until(lambda: time.time() > (project / "copy.py").stat().st_ctime + 0.05)
    id = log("Cents", files=["cart.py", "cart.py::total"])
    (project / "cart.py").unlink()
    assert "stale: cart.py was deleted, and 1 more" in ask("node", id=id)
    assert told(loom, "copy.py") == []


def test_a_plan_may_rename_a_file_and_rewrite_it_at_once(project, loom, log, ask):
    write(project, {"cart.py": CART})
    id = log("Cents", files=["cart.py", "cart.py::total"])
    for old, new in ("cart.py", "basket.py"), ("basket.py", "trolley.py"):
        rewrite = {"op": "file.create", "path": new, "force": True}
        rewrite["content"] = f"def total():\n    raise {new.replace('.', '_')}\n"
        loom.call(
            "execute_plan", operations=[{"op": "file.rename", "path": old, "to": new}, rewrite]
        )
    node = ask("node", id=id)
    assert "trolley.py (was cart.py), trolley.py::total (was cart.py::total)" in node


def test_a_definition_that_loom_renamed_is_followed_however_it_changed(
    project, workspace, log, ask
):
    write(project, {"cart.py": "class Cart:\n    def total(self):\n        return 1\n"})
    id = log("Cents", files=["cart.py::Cart.total"])
    write(project, {"cart.py": "class Basket:\n    def price(it, tax):\n        raise Other\n"})
    note_renames(workspace, {"cart.py": "cart.py"}, {"Cart": "Basket", "total": "price"})
    assert "cart.py::Basket.price (was cart.py::Cart.total)" in ask("node", id=id)


def test_the_dashboard_gives_a_moved_file_under_its_new_name(project, workspace, log):
    write(project, {"cart.py": CART})
    id = log("Cents", files=["cart.py"])
    (project / "cart.py").rename(project / "basket.py")
    assert records.decision(workspace, id)["files"] == [{"name": "basket.py", "changed": False}]
