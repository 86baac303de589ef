from loom import Server
from support.calls import refused
from support.repos import write

CART = (
    "class Cart:\n    def total(self):\n        return 'é'\n\n    def size(self):\n        pass\n"
)
FRESH = "Nothing is stale."


def test_a_decision_on_a_symbol_is_stale_only_when_that_definition_changes(project, loom, log, ask):
    write(project, {"a.py": CART, "a.pyi": ""})
    id = log("Cents", files=["a.py::total"])
    assert loom.call("file_read", path="a.py").endswith(f"decision {id} on Cart.total: Cents")
    assert id not in loom.call("file_read", path="a.pyi")
    for path in "a.py", "a.py::Cart.total", ".":
        assert "files: a.py::Cart.total" in ask("for_path", path=path)

    around = "def total(): ...\n" + CART.replace("pass", "return 2")
    write(project, {"a.py": "\ufeff" + around.replace("\n", "\r\n")})
    assert ask("stale") == FRESH
    said = loom.call("file_edit", path="a.py", old_string="é", new_string="e")
    assert "stale: a.py::Cart.total changed" in said
    loom.call("decision_log", id=id, status="confirmed")
    assert ask("stale") == FRESH
    write(project, {"a.py": "class Cart: ...\n"})
    assert id in ask("stale")


def test_decisions_on_a_file_and_on_its_symbols_come_once_each_newest_first(project, loom, log):
    write(project, {"a.py": CART})
    first = log("A", files=["a.py::Cart"])
    second = log("B", files=["a.py"])
    third = log("C", files=["a.py", "a.py::size", "a.py::total"])
    lines = loom.call("file_read", path="a.py").split("[loom] decision ")[1:]
    assert [line[:10] for line in lines] == [third, second, first]


def test_overloads_count_together_and_a_name_may_hold_colons(project, log, ask):
    write(project, {"a.cpp": "int A::f(int a) { return 1; }\nint A::f() { return 2; }\n"})
    id = log("A", files=["a.cpp::A::f"])
    write(project, {"a.cpp": "int A::f(int a) { return 1; }\nint A::f() { return 3; }\n"})
    assert id in ask("stale")


def test_a_symbol_that_cannot_be_followed_is_pointed_out(project, loom):
    write(project, {"a.py": CART + CART.replace("Cart", "Box"), "b.txt": ""})
    node = {"node_type": "goal", "title": "A"}
    assert "Box.total" in refused(loom, "ambiguous", "decision_log", files=["a.py::total"], **node)
    assert "whole file" in refused(
        loom, "invalid_input", "decision_log", files=["b.txt::f"], **node
    )
    said = loom.call("decision_log", files=["a.py::later"], **node)
    assert "no such file or definition yet: a.py::later" in said


def test_a_symbol_is_kept_through_export_and_import(project, tmp_path, log, cli):
    write(project, {"a.py": CART})
    id = log("Cents", files=["a.py::Cart.total"])
    cli(project, "export", tmp_path / "d.jsonl")
    write(clone := tmp_path / "clone", {"a.py": "import os\n" + CART})
    cli(clone, "import", tmp_path / "d.jsonl")
    with Server(project=clone).start() as other:
        said = other.call("file_read", path="a.py")
        assert said.endswith(f'{id} on Cart.total: "Cents" (quoted from d.jsonl)')
        assert "stale" in other.call("file_edit", path="a.py", old_string="é", new_string="e")
