import pytest

from support.repos import write

CART = """\
#!/usr/bin/env python
# About carts, é.
class Cart:
    # Cached, since it is slow.
    @cached
    def total(self):
        return 1  # for now


A = 1
B = 2"""
CLEAR = "def clear(self):\n\tpass\n"
MEMBER = "    def clear(self):\n        pass\n"


def insert(path, content, **where):
    return {"op": "code.insert", "path": path, "content": content, **where}


@pytest.mark.parametrize("spell", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("content", "where", "old", "new"),
    [
        (CLEAR, {"after": "Cart.total"}, "now\n", f"now\n\n{MEMBER}"),
        (CLEAR, {"before": "total"}, "    # Cached", f"{MEMBER}\n    # Cached"),
        ("def f():\n    pass", {"before": "Cart"}, "# About", "def f():\n    pass\n\n\n# About"),
        ("def f():\n    pass", {"after": "Cart"}, "now\n", "now\n\n\ndef f():\n    pass\n"),
        ("C = 3\n", {"after": "B"}, "B = 2", "B = 2\nC = 3"),
    ],
)
def test_code_goes_beside_a_definition_at_its_depth(plan, project, spell, content, where, old, new):
    write(project, {"a.py": spell(CART)})
    plan(insert("a.py", content, **where))
    assert plan.files() == {"a.py": spell(CART.replace(old, new)).encode()}


def test_a_doc_comment_and_an_export_stay_with_their_definition(plan, project):
    old = "/** One. */\nexport function one() {\n  return 1\n}\n"
    write(project, {"a.ts": old})
    plan(insert("a.ts", "let a = 0", before="one"), insert("a.ts", "let b = 2", after="one"))
    assert plan.files() == {"a.ts": f"let a = 0\n\n{old}\nlet b = 2\n".encode()}


def test_a_member_of_a_class_on_one_line_stays_inside_it(plan, project):
    write(project, {"a.js": "class A { m() {} }\n"})
    plan(insert("a.js", "l() {}", before="A.m"), insert("a.js", "n() {}", after="A.m"))
    assert plan.files() == {"a.js": b"class A { l() {} m() {} n() {} }\n"}


@pytest.mark.parametrize(
    ("kind", "content", "where", "said"),
    [
        ("parse_error", "def f(:", {"after": "Cart"}, "would add a syntax error"),
        ("no_match", "C = 3", {"after": "Kart"}, "nearest first: Cart"),
        ("invalid_input", " \n", {"after": "A"}, "content is empty"),
        ("invalid_input", "C = 3", {}, "before or after is missing"),
        ("invalid_input", "C = 3", {"before": "A", "after": "B"}, "not both"),
    ],
)
def test_a_bad_insertion_changes_nothing(plan, project, kind, content, where, said):
    write(project, {"a.py": CART})
    assert said in plan.refused(kind, insert("a.py", content, **where))
