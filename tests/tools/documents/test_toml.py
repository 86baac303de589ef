import pytest

from loom_tools import ToolError
from loom_tools.documents.operations import apply, get

ITEMS = "[[p]]\nn = 1\n\n# two\n[[p]]\nn = 2\n\n[z]\n"

EDITS = [
    ("a  = 'x' # é\nb = 1_000\n", "set", "a", "ü", "a  = 'ü' # é\nb = 1_000\n"),
    ("a = 'x'\n", "set", "a", "it's", 'a = "it\'s"\n'),
    ("a = '''it's \\d'''\n", "set", "a", "it's \\w", "a = '''it's \\w'''\n"),
    ('a = """\nx"""\n', "set", "a", 'y "z"', 'a = """\ny "z\\""""\n'),
    ("a = 0o644\n", "set", "a", 0o755, "a = 0o755\n"),
    ('a = """\nx\n"""\n', "set", "a", 'y\n"z"\n', 'a = """\ny\n"z"\n"""\n'),
    ("a = 1979-05-27 07:32:00 # n\n", "move", "a", "b", "b = 1979-05-27T07:32:00\n"),
    ("[t]\n  a=1\n\n# u\n[u]\n", "set", "t.b", 2, "[t]\n  a=1\n  b=2\n\n# u\n[u]\n"),
    ("# top\n\n# t\n[t]\n", "set", "a", 1, "# top\na = 1\n\n# t\n[t]\n"),
    ("[t]\n", "set", "a", 1, "a = 1\n\n[t]\n"),
    ("x = 1\na = 1", "set", "b", 2, "x = 1\na = 1\nb = 2"),
    ("[t.a]\n\n[z]\n", "set", "t.b.c", 1, "[t.a]\n\n[t.b]\nc = 1\n\n[z]\n"),
    ("[t.a]\n# x = 1\n", "set", "t.b.c", 1, "[t.a]\n# x = 1\n\n[t.b]\nc = 1\n"),
    ("[t.a]\n", "set", "t.b", 1, "[t]\nb = 1\n\n[t.a]\n"),
    ("a.b = 1\nz = 2\n", "set", 'a["c.d"]', 3, 'a.b = 1\na."c.d" = 3\nz = 2\n'),
    ("[d]\na = { v = 1 }\n", "set", "d.b.v", 2, "[d]\na = { v = 1 }\nb = { v = 2 }\n"),
    ("a = { v = 1 }\n", "set", "a.w", 2, "a = { v = 1, w = 2 }\n"),
    ("a = {b.c = 1}\n", "delete", "a.b.c", None, "a = {b = {}}\n"),
    ("a = [\n  'x', # n\n]\n", "append", "a", "y", "a = [\n  'x', # n\n  'y',\n]\n"),
    ("a = [\n  1,\n]\n", "set", "a", [2, 3], "a = [\n  2,\n  3,\n]\n"),
    ("[t] # n\na = 1 # m\nb = 2\n", "set", "t", {"a": 3}, "[t] # n\na = 3 # m\n"),
    ("[t]\n\n[u]\na = 1\n\n[u.v]\n\n[w]\n", "delete", "u", None, "[t]\n\n[w]\n"),
    ("a.b = 1\n", "delete", "a.b", None, "a = {}\n"),
    ("[t.a]\nx = 1\n", "delete", "t.a", None, "[t]\n"),
    (ITEMS, "set", "p[n=2].n", 3, ITEMS.replace("2", "3")),
    (ITEMS, "append", "p", {"n": 3}, ITEMS.replace("[z]", "[[p]]\nn = 3\n\n[z]")),
    (ITEMS, "prepend", "p", {"n": 0}, "[[p]]\nn = 0\n\n" + ITEMS),
    (ITEMS, "delete", "p[0]", None, "# two\n[[p]]\nn = 2\n\n[z]\n"),
    ("[[p]]\nn = 1\n", "delete", "p[0]", None, "p = []\n"),
    ("# n\n", "set", "a.b.c", 1, "# n\n\n[a.b]\nc = 1\n"),
]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "op", "selector", "argument", "after"), EDITS)
def test_an_edit_takes_the_style_around_it(before, op, selector, argument, after, end):
    arguments = {"to" if op == "move" else "value": argument}
    edited = apply(before.replace("\n", end), "f.toml", op, selector, **arguments)
    assert edited == after.replace("\n", end)


@pytest.mark.parametrize(
    ("selector", "value", "said"),
    [("a", None, "no null"), ("a", 2**63, "64 bits"), ("p[0]", 1, "table"), ("", [], "table")],
)
def test_what_toml_cannot_hold_is_refused(selector, value, said):
    with pytest.raises(ToolError, match=f"invalid_input.*{said}"):
        apply(ITEMS, "f.toml", "set", selector, value=value)


@pytest.mark.parametrize(
    ("text", "place"), [("a = 1\nb = ?\n", "line 2, column 5"), ("\na = [", "line 2, column 6")]
)
def test_broken_toml_gives_its_line_and_column(text, place):
    with pytest.raises(ToolError, match=rf"parse_error.*f\.toml.*{place}:"):
        get(text, "f.toml", "")


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 100_000, "a." * 500_000 + "a = 1", "[" + "a." * 199 + "a]"],
    ids=range(3),
)
def test_toml_past_the_depth_limit_is_refused(text):
    with pytest.raises(ToolError, match=r"too_large.*200 levels"):
        get(text, "f.toml", "")


def test_many_dots_in_a_string_are_not_depth():
    assert get(f'a = "{"x." * 500}"', "f.toml", "a") == "x." * 500
