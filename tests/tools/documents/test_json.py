import pytest

from loom_tools import ToolError
from loom_tools.documents.operations import apply, get

NOTED = '{\n // note\n "a": 1,\n "big": 1.10e400,\n}'

EDITS = [
    (NOTED, "set", "a", 2, '{\n // note\n "a": 2,\n "big": 1.10e400,\n}'),
    (NOTED, "set", "é", "ü", '{\n // note\n "a": 1,\n "big": 1.10e400,\n "é": "ü",\n}'),
    (NOTED, "delete", "big", None, '{\n // note\n "a": 1,\n}'),
    (NOTED, "move", "big", "b", '{\n // note\n "a": 1,\n "b": 1.10e400,\n}'),
    ('{\n\t"a": 1 // n\n}', "set", "b.c", 2, '{\n\t"a": 1, // n\n\t"b": {\n\t\t"c": 2\n\t}\n}'),
    ('{\n  "a": 1, // x\n  "b": 2 // y\n}', "delete", "b", None, '{\n  "a": 1 // x\n}'),
    ('{\n  "a": {}\n}', "set", "a.b", 1, '{\n  "a": {\n    "b": 1\n  }\n}'),
    ('{\n  "a": [\n    1\n  ]\n}', "delete", "a[0]", None, '{\n  "a": []\n}'),
    ('{\n  "a": [1]\n}', "set", "a", [2, 3], '{\n  "a": [2, 3]\n}'),
    ("[ // n\n]", "append", "", 1, "[ // n\n  1\n]"),
    ("[\n  // n\n  1\n]", "prepend", "", 0, "[\n  0,\n  // n\n  1\n]"),
    ("[\n  1]", "append", "", 2, "[\n  1,\n  2]"),
    ('{"a":1}', "set", "b", [1, {"c": 2}], '{"a":1,"b":[1,{"c":2}]}'),
    ('{ "a": 1 }', "move", "a", "b", '{ "b": 1 }'),
    ("[ 1, 2, 3 ]", "delete", "[0]", None, "[ 2, 3 ]"),
    ("[ 1, 2, 3 ]", "delete", "[2]", None, "[ 1, 2 ]"),
    ('{"a": "\\u00e9"}', "set", "b", "ü", '{"a": "\\u00e9", "b": "\\u00fc"}'),
    ('{"a": "//", "b": 1e+5,}', "set", "a", "/*", '{"a": "/*", "b": 1e+5,}'),
    ('{"a": 1, "a": 2}', "set", "a", 3, '{"a": 1, "a": 3}'),
    ('{"a": 1, "b": 0, "a": 2}', "delete", "a", None, '{"b": 0}'),
    ("// n\n", "set", "a", 1, '// n\n{\n  "a": 1\n}\n'),
]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "op", "selector", "argument", "after"), EDITS)
def test_an_edit_takes_the_style_around_it(before, op, selector, argument, after, end):
    arguments = {"to" if op == "move" else "value": argument}
    edited = apply(before.replace("\n", end), "f.json", op, selector, **arguments)
    assert edited == after.replace("\n", end)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n /* é\n */ "a" 1}', "line 3, column 9"),
        ("[,]", "line 1, column 2"),
        ("[1,,]", "line 1, column 5"),
        ('["NaN", NaN]', "line 1, column 9"),
        ("[1] /* open", "line 1, column 5"),
        ('\n"open', "line 2, column 1"),
        ("/* " * 200_000, "line 1, column 1"),
        ('"' + '\\"' * 200_000, "line 1, column 1"),
    ],
    ids=range(8),
)
def test_broken_json_gives_its_line_and_column(text, place):
    with pytest.raises(ToolError, match=rf"parse_error.*f\.json.*{place}:"):
        get(text, "f.json", "")


@pytest.mark.parametrize("text", ["[" * 201 + "]" * 201, "[" * 500_000, "9" * 5000], ids=range(3))
def test_json_past_a_limit_is_refused(text):
    with pytest.raises(ToolError, match=r"too_large.*limit"):
        get(text, "f.json", "")


def test_json_at_the_depth_limit_is_edited():
    text = "[" * 200 + "1" + "]" * 200
    assert apply(text, "f.json", "set", "[0]" * 200, value=2) == text.replace("1", "2")
