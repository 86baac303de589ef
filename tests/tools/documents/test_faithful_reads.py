"""A read hides nothing that the file says, and a refusal names its cause."""

import json

import pytest

from loom_tools import ToolError
from loom_tools.documents.operations import apply, get
from loom_tools.documents.values import json_pieces


def read(text, name="f.yaml", selector=""):
    """The JSON that `doc_get` gives, without its layout, and the note."""
    notes = []
    shown = "".join(json_pieces(get(text, name, selector, note=notes.append)))
    json.loads(shown)
    return "".join(line.strip(" ") for line in shown.split("\n")), "".join(notes)


def refusal(text, name="f.yaml"):
    with pytest.raises(ToolError) as caught:
        get(text, name, "")
    assert caught.value.kind == "parse_error"
    return caught.value.message


def edit(text, op, selector, name="f.yaml", **arguments):
    notes = []
    return apply(text, name, op, selector, note=notes.append, **arguments), notes


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("f.yaml", "[1.30, .50, 2., 1e3, -0.10, True, ~]", "[1.30,0.50,2.0,1e3,-0.10,true,null]"),
        ("f.yaml", "3.10: a\n010: b\n", '{"3.10": "a","010": "b"}'),
        (
            "f.yaml",
            "a: !!str 1\nb: ${{ x }}\nc: '{{ y }}'",
            '{"a": "1","b": "${{ x }}","c": "{{ y }}"}',
        ),
        ("f.toml", "a = [1.30, +1_0.50, 1_000] # 0xA", '{"a": [1.30,10.50,1000]}'),
        ("f.json5", "[1.30, +.50, 2.]", "[1.30,0.50,2.0]"),
        ("f.jsonl", "1.30\n", "[1.30]"),
    ],
)
def test_an_answer_that_json_can_give_whole_is_json_alone(name, text, shown):
    assert read(text, name) == (shown, "")


@pytest.mark.parametrize(
    ("name", "text", "shown", "note"),
    [
        (
            "f.yaml",
            "kube: 1.30\nmode: 0755\n",
            '{"kube": 1.30,"mode": 755}',
            "mode is written 0755",
        ),
        ("f.toml", "a = [8, {b = 0o10}]", '{"a": [8,{"b": 8}]}', "a[1].b is written 0o10"),
        ("f.yaml", "[+49, 0x0A]", "[49,10]", "[0] is written +49; [1] is written 0x0A"),
        ("f.yaml", "Name: !Ref Env\n", '{"Name": "Env"}', "Name is written !Ref Env"),
        ("f.yaml", "a: !If [x]\n", '{"a": ["x"]}', "a has the tag !If"),
        ("f.yaml", "!k a: 1\n", '{"a": 1}', "a has the tag !k on its key"),
        ("f.yaml", "a: !!binary aGk=\n", '{"a": "aGk="}', "a is written !!binary aGk="),
        ("f.yaml", "a: {{ .V.x }}\n", '{"a": "{{ .V.x }}"}', "a holds a template's placeholder"),
        ("f.yaml", "a\xa0: 1\n", '{"a\xa0": 1}', '["a\\u00a0"] holds U+00A0 (no-break space)'),
        ("f.yaml", "a: 1\u3000# c\n", '{"a": "1\u3000# c"}', "a holds U+3000"),
        ("f.json", '{"a": [{"b": 1, "b": 2}]}', '{"a": [{"b": 2}]}', "a[0].b is written more than"),
        ("f.jsonl", '1\n{"b": 1, "b": 2}', '[1,{"b": 2}]', "[1].b is written more than once"),
        ("f.json5", "{b: 1, 'b': 0xA}", '{"b": 10}', "last is shown; b is written 0xA"),
        ("f.json5", "[-Infinity]", '["-inf"]', "[0] is written -Infinity"),
        ("f.json", "// c\n", "{}", "f.json holds no value"),
        ("f.json5", "// c\n", "{}", "f.json5 holds no value"),
        ("f.toml", "t = 01:02:03.123456789", '{"t": "01:02:03.123456"}', "01:02:03.123456789"),
        ("f.md", "# Title\n", "{}", "f.md has no front matter"),
        ("f.md", "---\nid: 007\n---\n", '{"id": 7}', "id is written 007"),
        ("f.md", "---\na:\n\xa0b: 1\n---\n", '{"a": null,"\xa0b": 1}', "indented on line 3"),
    ],
)
def test_what_json_cannot_show_is_said_in_a_note(name, text, shown, note):
    found = read(text, name)
    assert found[0] == shown and note in found[1]


def test_a_note_covers_the_selection_and_what_holds_it_and_nothing_else():
    text = "a: &a {m: 0755}\nb: !Join [x, y]\nc: 1\nd:\n  <<: *a\n"
    assert read(text, selector="c") == ("1", "")
    assert read(text, selector="b[0]") == ('"x"', "b has the tag !Join")
    assert read(text, selector="d") == ('{"m": 755}', "d.m is written 0755")
    assert read("a: 1\n---\na: 01\n", selector="[*].a")[1] == "[1].a is written 01"
    assert "with U+00A0" in read("a:\n\xa0\xa0b: 1\n", selector="a")[1]


def test_many_remarks_are_counted():
    note = read("- !Ref x\n" * 1000)[1]
    assert len(note) < 2000 and f"{1000 - note.count('!Ref')} more such places" in note


def test_a_number_is_selected_by_its_spelling_or_by_its_value():
    text = "3.10: a\nl: [{mode: 0755, v: 1.30}]\n"
    for selector in '["3.10"]', '["3.1"]':
        assert get(text, "f.yaml", selector) == "a"
    for where in "mode=0755", "mode=755", "v=1.30", "v=1.3":
        assert get(text, "f.yaml", f"l[{where}].mode") == 755


def test_a_miss_shows_the_odd_space_in_a_key_that_looks_right():
    with pytest.raises(ToolError, match=r"Keys there: a\\u00a0\."):
        get('{"a\xa0": 1}', "f.json", "a")


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("f.yaml", "v: %s\n"),
        ("f.toml", "v = %s\n"),
        ("f.json", '{"v": %s}'),
        ("f.json5", "{v: %s}"),
    ],
)
def test_a_number_is_written_as_it_was_given(name, form):
    for old, new in ("1.9", "1.10"), ("1.1", "1.10"), ("1.30", "1.3"):
        assert edit(form % old, "set", "v", name, value_json=new)[0] == form % new
    assert edit(form % "1.1", "merge", "", name, value_json='{"v": 1.10}')[0] == form % "1.10"
    # A program that parsed a read, and sends it back, asks for no new spelling.
    assert edit(form % "1.30", "merge", "", name, value={"v": 1.3})[0] == form % "1.30"


def test_setting_a_decimal_replaces_what_many_read_as_octal():
    assert edit("mode: 0755\n", "set", "mode", value=755)[0] == "mode: 755\n"


@pytest.mark.parametrize(
    ("op", "selector", "value", "after", "note"),
    [
        ("set", "Name", "my-shop", "!Ref my-shop", "kept the tag !Ref on Name"),
        ("set", "Name", "Env", "!Ref Env", "kept the tag !Ref on Name"),
        ("merge", "", {"Name": "x"}, "!Ref x", "kept the tag !Ref on Name"),
        ("set", "Name", [], "[]", "removed the tag !Ref on Name"),
    ],
)
def test_a_set_says_what_became_of_a_tag(op, selector, value, after, note):
    text, [said] = edit("Name: !Ref Env\nOther: !Ref X\n", op, selector, value=value)
    assert text == f"Name: {after}\nOther: !Ref X\n" and said.partition(";")[0] == note


def test_a_date_stays_a_date_or_the_set_says_that_it_did_not():
    for new in "2025-02-03", "2025-02-03 10:00:00 +0100", "2025-02-03T10:00:00Z":
        assert edit("d: 2024-01-01\n", "set", "d", value=new) == (f"d: {new}\n", [])
    assert edit("d: x\n", "set", "d", value="2025-02-03")[0] == 'd: "2025-02-03"\n'
    sent_back = {"d": "2024-01-01", "n": "inf", "s": "y"}
    _, notes = edit("d = 2024-01-01\nn = inf\ns = 'x'\n", "set", "", "f.toml", value=sent_back)
    assert notes == ["now a string, and no longer a date or a number: n"]


def test_a_set_that_leaves_tagged_values_alone_says_nothing():
    assert edit("a: !Ref x\nb: 1\n", "set", "", value={"a": "x", "b": 2})[1] == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("a: 1\n\t\nb: 2\n", {"a": 1, "b": 2}),
        ("a: 1\n \t# note\nb: 2\n\t", {"a": 1, "b": 2}),
        ("s: |\n  x\n  \t\n  y\na: 1\n\t\nb: 2\n", {"s": "x\n\t\ny\n", "a": 1, "b": 2}),
        ("q: { ?page: one, b: 2 }\n", {"q": {"?page": "one", "b": 2}}),
        ("q: [?id, :low, :high]\n", {"q": ["?id", ":low", ":high"]}),
        ("q: {? k: v}\n", {"q": {"k": "v"}}),
        ("s: |+\n    ", {"s": "\n"}),
        ("s: |\n  text\n    ", {"s": "text\n  \n"}),
        ("s: 'one\x85two'\nt: one\u2028two\n", {"s": "one\x85two", "t": "one\u2028two"}),
    ],
)
def test_valid_yaml_that_the_parser_gets_wrong_is_read_and_edited(text, data, end):
    text = text.replace("\n", end)
    assert get(text, "f.yaml", "") == data
    assert get(edit(text, "set", "new", value=1)[0], "f.yaml", "") == data | {"new": 1}
    for key in data:
        assert get(edit(text, "set", key, value=0)[0], "f.yaml", "") == data | {key: 0}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("f.yaml", "a:\n\tb: 1\n", "line 2, column 1: this is U+0009 (tab)"),
        ("f.yaml", "a:\n  b: 1\n  \tc: 2\n", "line 3, column 3: this is U+0009 (tab)"),
        ("f.yaml", "a:\xa01\nb: 2\n", "line 1, column 3: U+00A0 (no-break space)"),
        ("f.yaml", "x: 1\na:\xa01\n\n\nb: 2\n", "line 2, column 3: U+00A0"),
        ("f.yaml", "a: 1\n\ufeffb: 2\n", "U+FEFF (byte order mark)"),
        ("f.yaml", "a\uff1a1\nb: 2\n", "line 1, column 2: this key ends with U+FF1A"),
        ("f.yaml", "k: &db:main text\n", "anchor names made of"),
        ("f.yaml", "globs: *.ts\n", "starts with * needs quotes"),
        ("f.yaml", "3.1: a\n3.10: b\n", "'3.10' repeats the one on line 1, since 3.1 has"),
        ("f.json", '{"a":\xa01}', "U+00A0"),
        ("f.json", "{\u201ca\u201d: 1}", "U+201C (left double quotation mark)"),
        ("f.json", '{"a": "x\ty"}', "U+0009 (tab)"),
        ("f.json", '{"a": "\udc95\\"}', "not UTF-8"),
        ("f.json5", "{\u200ba: 1}", "U+200B"),
        (
            "f.jsonl",
            "1\n\ufeff2\n",
            "line 2, column 1: Expecting value. The character there is U+FEFF",
        ),
        ("f.toml", "a = 1\r\nb\xa0= 1\r\n", "line 2, column 2"),
        ("f.toml", "b\xa0= 1\n", "U+00A0"),
        ("f.toml", "a = 1\rb = 2\r", "U+000D (carriage return)"),
    ],
)
def test_a_refusal_names_a_cause_that_cannot_be_seen(name, text, cause):
    assert cause in refusal(text, name)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("{{- if .Values.on }}\na: 1\n{{- end }}\n", 1),
        ("labels:\n  app: shop\n  {{- end }}\n", 3),
        ("labels:\n  app: shop\n  {{ toYaml .Values.more }}\n", 3),
        ('labels:\n  {{- include "x" . | nindent 2 }}\n', 2),
        ("a: 1\nname: {{ a }}-{{ b }}\n", 2),
        ("<<: {{ base }}\n", 1),
        ("{% set v = 1 %}\na: 1\n", 1),
        ("a: b\n  {% endif %}\n", 2),
        ("- <%= on ? 1 : 2 %>\n", 1),
        ("<% if on %>\na: 1\n<% end %>\n", 1),
    ],
)
def test_a_template_is_refused_as_one(text, line):
    message = refusal(text)
    assert f"line {line}," in message and "template syntax" in message


def test_a_fault_beside_a_quoted_tag_is_not_blamed_on_a_template():
    assert "template" not in refusal('a: "{{ x }}"\n b: ${{ y }}\n')


def test_a_placeholder_is_edited_as_one_value_and_kept_by_other_edits():
    text = "a: {{ .x | default 1, 2 }} # c\nb: 1\n"
    assert edit(text, "set", "b", value=2)[0] == text.replace("b: 1", "b: 2")
    assert edit(text, "set", "a", value=2)[0] == "a: 2 # c\nb: 1\n"
    assert edit(text, "move", "a", to="c")[0] == "b: 1\nc: {{ .x | default 1, 2 }}\n"
    with pytest.raises(ToolError, match="a is a string"):
        edit(text, "set", "a.k", value=2)


@pytest.mark.parametrize(
    ("old", "op", "value", "new"),
    [
        ("2020-01-01", "set", "2021-02-03", "2021-02-03"),
        ("2020-01-01", "set", "2021-02-30", '"2021-02-30"'),
        ('"2020-01-01"', "set", "2021-02-03", '"2021-02-03"'),
        ("2020-01-01T09:00:00Z", "set", "2021-01-01T09:00:00Z", "2021-01-01T09:00:00Z"),
        ("2020-01-01 09:00:00Z", "set", "2020-01-01T09:00:00+00:00", "2020-01-01 09:00:00Z"),
        ("2020-01-01T09:00:00Z", "set", "2020-01-01T10:00:00+01:00", "2020-01-01T10:00:00+01:00"),
        ("[07:00:00]", "append", "08:30:00", "[07:00:00, 08:30:00]"),
        ("{ d = 2020-01-01 }", "merge", {"d": "2021-02-03"}, "{ d = 2021-02-03 }"),
    ],
)
def test_a_toml_date_is_set_by_a_string_that_spells_one(old, op, value, new):
    assert apply(f"a = {old} # c\n", "f.toml", op, "a", value=value) == f"a = {new} # c\n"


@pytest.mark.parametrize(
    "digits", ["0x" + "f" * 3600, "0o" + "7" * 5000, "0b" + "1" * 15000], ids=len
)
def test_a_toml_integer_too_long_to_show_is_refused(digits):
    with pytest.raises(ToolError, match=r"too_large.*4,300 digits"):
        read(f"a = [{digits}]", "f.toml")
    assert get(f"a = '{digits}'", "f.toml", "a") == digits
