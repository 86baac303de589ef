"""JSON5, JSON Lines, TOML 1.1 and front matter."""

import pytest

from loom_tools import ToolError
from loom_tools.documents.operations import apply, get

RENOVATE = "// top\n{\n  extends: ['base'], // why\n  limit: 0x1f,\n  'a-b': \"x\",\n}\n"
LINES = '{"id": 1, "v": 1.50}\n\n{"id":2,"v":{}}\n'
TABLE = "t = { # head\n  a = 1, # one\n  b = 07:32,\n}\n"
POST = "---\ntitle: Hi # c\ntags: [a]\n---\n\ntitle: no\n\n---\n"

EDITS = {
    "renovate.json5": [
        (RENOVATE, "append", "extends", "it's", RENOVATE.replace("'base'", "'base', 'it\\'s'")),
        (RENOVATE, "set", "limit", 255, RENOVATE.replace("0x1f", "0xff")),
        (RENOVATE, "set", "a-b", "y", RENOVATE.replace('"x"', '"y"')),
        (RENOVATE, "set", "n.k", 'q"', RENOVATE.replace("}", "  n: {\n    k: 'q\"'\n  },\n}")),
        (RENOVATE, "set", "c d", 1, RENOVATE.replace("}", "  'c d': 1,\n}")),
        (
            RENOVATE,
            "delete",
            "extends",
            None,
            RENOVATE.replace("  extends: ['base'], // why\n", ""),
        ),
        ("{a: -Infinity, b: 1}", "move", "a", "c", "{b: 1, c: -Infinity}"),
        ('{"a": 1}', "set", "b", "x", '{"a": 1, "b": "x"}'),
        ("\xa0{a: 1}\xa0", "set", "", [], "\xa0[]\xa0"),
        ("// c\n", "set", "a", 1, '// c\n{\n  "a": 1\n}\n'),
    ],
    "data.jsonl": [
        (LINES, "set", "[id=1].id", 3, LINES.replace('"id": 1', '"id": 3')),
        (LINES, "set", "[1].v.k", [1, 2], LINES.replace("{}", '{"k":[1,2]}')),
        (LINES, "append", "", {"id": "a\nb"}, LINES + '{"id":"a\\nb"}\n'),
        (LINES, "prepend", "", {"id": 0}, '{"id": 0}\n' + LINES),
        (LINES, "delete", "[0]", None, '\n{"id":2,"v":{}}\n'),
        (LINES, "delete", "[*].v", None, '{"id": 1}\n\n{"id":2}\n'),
        (LINES, "move", "[0]", "[1]", '\n{"id":2,"v":{}}\n{"id":1,"v":1.50}\n'),
        (LINES, "set", "", [{"id": 1, "v": 1.5}, [1], 2], '{"id": 1, "v": 1.50}\n\n[1]\n2\n'),
        ("{}\n1", "set", "[0].a", {"b": 1}, '{"a": {"b": 1}}\n1'),
        ("1\n2", "append", "", 3, "1\n2\n3"),
        ("1\n2", "delete", "[1]", None, "1"),
    ],
    "f.toml": [
        (TABLE, "set", "t.a", 2, TABLE.replace("a = 1", "a = 2")),
        (TABLE, "set", "t.c", "x", TABLE.replace("}", '  c = "x",\n}')),
        (TABLE, "delete", "t.a", None, TABLE.replace("  a = 1, # one\n", "")),
        (TABLE, "set", "u", 1, TABLE + "u = 1\n"),
        ("t = {\n  a = 1,\n}\n", "set", "t", {"b": 2}, "t = {\n  b = 2,\n}\n"),
        ('"\\e\\x41" = 1\n', "set", '["\\u001bA"]', 2, '"\\e\\x41" = 2\n'),
        ("t = { a = [\n 1] }\n", "set", "u", {"b": 2}, "t = { a = [\n 1] }\nu = { b = 2 }\n"),
    ],
    "post.md": [
        (POST, "set", "title", "Yo", POST.replace("Hi", "Yo")),
        (POST, "append", "tags", "b", POST.replace("[a]", "[a, b]")),
        (POST, "set", "s", "a\n---\n", POST.replace("[a]\n", "[a]\ns: |\n  a\n  ---\n")),
        (POST, "delete", "tags", None, POST.replace("tags: [a]\n", "")),
        ("# Title\n", "set", "a.b", 1, "---\na:\n  b: 1\n---\n# Title\n"),
        ("---\n---\nx", "set", "a", 1, "---\na: 1\n---\nx"),
        ("---\n# c\n---", "set", "a", 1, "---\n# c\na: 1\n---"),
        ("---\n\na: 1\n...\n", "set", "a", 2, "---\n\na: 2\n...\n"),
        ("+++\n[t]\n+++\nx", "set", "a", 1, "+++\na = 1\n\n[t]\n+++\nx"),
        ("+++\n+++\n", "set", "a", 1, "+++\na = 1\n+++\n"),
    ],
    "bun.lock": [('{\n  "v": 1,\n}\n', "set", "v", 2, '{\n  "v": 2,\n}\n')],
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "before", "op", "selector", "argument", "after"),
    [(name, *row) for name, rows in EDITS.items() for row in rows],
)
def test_an_edit_takes_the_style_around_it(name, before, op, selector, argument, after, end):
    arguments = {"to" if op == "move" else "value": argument}
    edited = apply(before.replace("\n", end), name, op, selector, **arguments)
    assert edited == after.replace("\n", end)


def test_the_first_record_of_an_empty_file_gets_its_line():
    assert apply("", "f.jsonl", "append", "", value={"a": 1}) == '{"a": 1}\n'


@pytest.mark.parametrize(
    ("name", "text", "data"),
    [
        (
            "f.json5",
            "{$é_1: 'a\\\nb', \\u0061: +1, null: .5e1,}",
            {"$é_1": "ab", "a": 1, "null": 5},
        ),
        ("f.json5", r"'\x41\0\v\q\ud83d\ude00\\u'", "A\0\vq😀\\u"),
        ("f.json5", "/* a */ [-0xA,\u2028'//'] // b", [-10, "//"]),
        ("f.ndjson", '"a\u2028b"\r\n \r\n [1] ', ["a\u2028b", [1]]),
        ("f.mdx", "--- \na: 1\n---\t\n", {"a": 1}),
        ("f.md", "-----\na: 1\n", {}),
    ],
)
def test_each_form_of_a_format_is_read(name, text, data):
    assert get(text, name, "") == data


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("f.json5", "{a: 010}", "line 1, column 6"),
        ("f.json5", "{\n a-b: 1}", "line 2, column 3: Expecting ':'"),
        ("f.json5", "{1a: 1}", "Expecting a key"),
        ("f.json5", "['a\nb']", "Unterminated string"),
        ("f.json5", r"['\1']", "Invalid escape"),
        ("f.json5", "[1,,]", "Expecting value"),
        ("f.json5", "[1] /* open", "Extra data"),
        ("f.jsonl", '1\n\n{"a":\n2}\n', "line 3, column 6: Expecting value. Each line must"),
        ("f.jsonl", "1\n// c\n", "line 2, column 1"),
        ("f.jsonl", "[NaN]\n", "NaN is not a JSON value"),
        ("f.md", "---\na: 1\n b: 2\n---\n", "line 3, column 3"),
        ("f.md", "+++\na = ?\n+++\n", "line 2, column 5"),
        ("f.md", "---\na: 1\n", "never closed"),
        ("f.md", "\n---\na: 1\n---\n", "blank space comes before"),
        ("f.md", "---\n\nText\n\n---\n", "horizontal rule"),
        ("f.md", "---\nText\n---\n", "a string, not a mapping"),
        ("f.md", "---\xa0\na: 1\n---\n", "first `---` has U+00A0"),
        ("f.md", "---\na: 1\n---\xa0\n", "closing `---` has U+00A0"),
        ("f.md", "---\ra: 1\r---\r", "lone carriage return"),
        ("f.md", '{\n"a": 1\n}\n', "Loom reads YAML in"),
    ],
)
def test_a_broken_file_is_neither_read_nor_edited(name, text, said):
    for call in lambda: get(text, name, ""), lambda: apply(text, name, "set", "a", value=2):
        with pytest.raises(ToolError) as caught:
            call()
        assert caught.value.kind == "parse_error" and said in caught.value.message


@pytest.mark.parametrize("name", ["f.json5", "f.jsonl"])
@pytest.mark.parametrize("text", ["[" * 201 + "]" * 201, "[" * 500_000, "9" * 5000], ids=range(3))
def test_a_file_past_a_limit_is_refused(name, text):
    with pytest.raises(ToolError, match=r"too_large.*limit"):
        get(text, name, "")


def test_json5_at_the_depth_limit_is_edited():
    text = "[" * 200 + "1" + "]" * 200
    assert apply(text, "f.json5", "set", "[0]" * 200, value=2) == text.replace("1", "2")


def test_a_value_cannot_end_the_front_matter_early():
    with pytest.raises(ToolError, match="cannot be made safely"):
        apply('+++\na = """x"""\n+++\n', "f.md", "set", "a", value="x\n+++\ny")
