import json

import pytest

from loom_tools import ToolError
from loom_tools.documents import loading
from loom_tools.documents.json.document import JsonDocument
from loom_tools.documents.operations import apply, get
from loom_tools.documents.selectors import Every, Where, parse

SERVICES = json.dumps(
    {"s": [{"name": "api", "port": 1}, {"name": "db", "port": 2}], "a.b": 3, "n": None}
)


def failure(text, op, selector, **arguments):
    with pytest.raises(ToolError) as caught:
        apply(text, "f.json", op, selector, **arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("selector", "steps"),
    [
        ("", ()),
        (".a.b", ("a", "b")),
        ("[1].a[-1][*]", (1, "a", -1, Every())),
        ("a[name=api].x", ("a", Where("name", "api"), "x")),
        ('a[ name = "x]y" ]', ("a", Where("name", "x]y"))),
        ("a[url=http://h/?a=b.c]", ("a", Where("url", "http://h/?a=b.c"))),
        ('a["d.e"][\'f.g\']."h.i"', ("a", "d.e", "f.g", "h.i")),
        ("$schema.@types/node.größe.two words", ("$schema", "@types/node", "größe", "two words")),
    ],
)
def test_a_selector_is_read_as_its_steps(selector, steps):
    assert parse(selector) == steps


@pytest.mark.parametrize("selector", ["a..b", "a.", "a[", "a[x]", "a[]", 'a["\\q"]', "a[x!=1]"])
def test_a_malformed_selector_is_answered_with_the_forms(selector):
    assert "a[name=api]" in failure("{}", "delete", selector)


@pytest.mark.parametrize(
    ("selector", "value"),
    [
        ("s[-1].port", 2),
        ("s.0.port", 1),
        ("s[*].name", ["api", "db"]),
        ("s[name=db].port", 2),
        ("s[port=1].name", "api"),
        ('["a.b"]', 3),
        ("n", None),
    ],
)
def test_a_selector_gives_its_value(selector, value):
    assert get(SERVICES, "f.json", selector) == value


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        ("x", "Keys there: s, a.b, n."),
        ("a.b", '["a.b"]'),
        ("s[2]", "[0] to [1]"),
        ("s[name=web]", "Values of name: api, db."),
        ("s[nme=api]", "Keys of its items: name, port."),
        ("s[0].port.x", "s[0].port is a number"),
    ],
)
def test_a_miss_shows_what_does_exist(selector, said):
    message = failure(SERVICES, "delete", selector)
    assert message.startswith("error[no_match]") and said in message


def test_a_miss_among_many_keys_shows_the_nearest():
    text = json.dumps({f"key{n}": n for n in range(5000)} | {"timeout": 1})
    message = failure(text, "delete", "timeuot")
    assert "Keys there: timeout," in message and len(message) < 1000


@pytest.mark.parametrize(
    ("before", "op", "selector", "arguments", "after"),
    [
        ({}, "set", "a.b.c", {"value": "1"}, {"a": {"b": {"c": "1"}}}),
        ({"a": None}, "set", "a.b", {"value": ""}, {"a": {"b": ""}}),
        ({"a": 1}, "set", "a", {"value_json": "true"}, {"a": True}),
        ({"a": 1}, "set", "a", {"value_json": "1.0"}, {"a": 1.0}),
        ({"a": 1}, "set", "a", {"value": "", "value_json": "null"}, {"a": None}),
        ([{"x": 1}, {}], "set", "[*].x", {"value": 2}, [{"x": 2}, {"x": 2}]),
        ([1], "set", "", {"value": {"a": 1}}, {"a": 1}),
        ({"a": None}, "ensure", "a", {"value": 2}, {"a": None}),
        ({"a": 1}, "ensure", "b", {"value": 2}, {"a": 1, "b": 2}),
        ({"a": [1]}, "append", "a", {"value": [2]}, {"a": [1, [2]]}),
        ({}, "append", "a.b", {"value": 2}, {"a": {"b": [2]}}),
        ([1], "prepend", "", {"value": 0}, [0, 1]),
        ({"a": {"x": 1}}, "merge", "", {"value": {"a": {"y": [2]}}}, {"a": {"x": 1, "y": [2]}}),
        ([{"k": 1}, 2, {"k": 1}], "delete", "[k=1]", {}, [2]),
        ({"a": 1, "b": 2}, "move", "a", {"to": "c.d"}, {"b": 2, "c": {"d": 1}}),
        ([1, 2, 3], "move", "[0]", {"to": "[1]"}, [2, 1, 3]),
        ([1, 2, 3], "move", "[0]", {"to": "[-1]"}, [2, 3, 1]),
        ({"a": 1, "l": [2]}, "move", "a", {"to": "l[0]"}, {"l": [1, 2]}),
    ],
)
def test_an_operation_gives_the_data_it_names(before, op, selector, arguments, after):
    edited = apply(json.dumps(before), "f.json", op, selector, **arguments)
    assert json.dumps(json.loads(edited)) == json.dumps(after)


@pytest.mark.parametrize(
    ("op", "selector", "arguments", "said"),
    [
        ("set", "n", {}, "No value was given"),
        ("set", "n", {"value": "a", "value_json": "1"}, "only one"),
        ("set", "n", {"value_json": "word"}, "double quotes"),
        ("set", "n", {"value_json": "NaN"}, "finite numbers"),
        ("set", "n", {"value": "\ud800"}, "valid Unicode"),
        ("set", "n", {"value_json": "[" * 100_000}, "error[too_large]"),
        ("set", "x" + ".x" * 200, {"value": 1}, "error[too_large]"),
        ("set", "x[0]", {"value": 1}, "error[no_match]"),
        ("set", "s[0].port.x", {"value": 1}, "is a number"),
        ("append", "s[0]", {"value": 1}, "needs a list"),
        ("merge", "s", {"value": {}}, "needs a mapping"),
        ("merge", "", {"value": "{}"}, "value_json"),
        ("delete", "", {}, "the whole of f.json"),
        ("move", "n", {}, "move needs to"),
        ("move", "n", {"to": "s"}, "error[already_exists]"),
        ("move", "s", {"to": "s[0].x"}, "into itself"),
        ("move", "s[*]", {"to": "x"}, "error[ambiguous]"),
        ("rename", "n", {}, "Use one of: set,"),
    ],
)
def test_a_bad_request_says_what_is_wrong(op, selector, arguments, said):
    assert said in failure(SERVICES, op, selector, **arguments)


@pytest.mark.parametrize("wrong", ['{"a": 1.0}', '{"a": true}', '{"a": 1, "b": 1}', '{"a": '])
def test_a_result_that_is_not_the_intended_data_is_refused(monkeypatch, wrong):
    monkeypatch.setattr(JsonDocument, "edited", lambda self, edits: wrong)
    assert "cannot be made safely" in failure('{"a": 0}', "set", "a", value=1)


def test_successive_operations_parse_once_each():
    loading.load.cache_clear()
    text = "{}"
    for number in range(5):
        text = apply(text, "f.json", "set", "a", value=number)
    assert loading.load.cache_info().misses == 6


@pytest.mark.parametrize(
    ("name", "title"),
    [("a/B.JSON", "JSON"), ("x/Cargo.lock", "TOML"), ("c.yml.example", "YAML")],
)
def test_the_name_picks_the_format(name, title):
    assert loading.format_of(name) == title
