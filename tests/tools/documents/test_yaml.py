import pytest
from ruamel.yaml import YAML

from loom_tools.documents.format import Insert, Put, Remove
from loom_tools.documents.operations import apply
from loom_tools.documents.yaml import YamlDocument
from loom_tools.errors import ToolError

MERGED = "base: &b {x: 1}\nsvc:\n  <<: *b\nv: 1\n"


def data(text):
    return YamlDocument(text, "a.yaml").data


def edit(text, op, selector, **fields):
    return apply(text, "a.yaml", op, selector, **fields)


def refusal(function, *args, **fields):
    with pytest.raises(ToolError) as caught:
        function(*args, **fields)
    return caught.value


@pytest.mark.parametrize(
    ("before", "selector", "value", "after"),
    [
        ("v: 1\n\nl:\n- x  # n\n", "v", 2, "v: 2\n\nl:\n- x  # n\n"),
        ("a: !Ref x\nb: !Ref y\n", "a", "z", "a: !Ref z\nb: !Ref y\n"),
        ("a: !Ref x\n", "a", {"k": 1}, "a:\n  k: 1\n"),
        ("a: !!str 1\n", "a", 2, "a: 2\n"),
        ("a: &x !!str 1\n", "a", 2, "a: &x 2\n"),
        ("a: 'x' # c\n", "a", "it's", "a: 'it''s' # c\n"),
        ('a: "x"\n', "a", "y\n", "a: |\n  y\n"),
        ("a: 'x'\n", "a", 5, "a: 5\n"),
        ("a:  # c\nb:\n", "a", 1, "a: 1  # c\nb:\n"),
        ("a: &x\nb: !T\n", "b", 1, "a: &x\nb: !T 1\n"),
        ("é😀: 😀\r\nb: 1\nc: 2", "c", 3, "é😀: 😀\r\nb: 1\nc: 3"),
        ("a: 1\r\n---\r\na: 1\r\n", "[1].a", 2, "a: 1\r\n---\r\na: 2\r\n"),
        ("a: | # c\n    x\n\nb: 1\n", "a", "y\nz\n", "a: | # c\n    y\n    z\n\nb: 1\n"),
        ("a: >-\n  x\n  y\n", "a", "z", "a: >-\n  z\n"),
        ("a: |\n  x\nb: 1\n", "b", 2, "a: |\n  x\nb: 2\n"),
        ("a: x # c\r\n", "a", "y\nz", "a: |- # c\r\n  y\r\n  z\r\n"),
        ("a: x\n    # c\n", "a", "y\nz", 'a: "y\\nz"\n    # c\n'),
        ("a: # c\n  b: 1\nd: 2\n", "a", 0, "a: 0 # c\nd: 2\n"),
        ("- x # c\n", "[0]", {"a": 1, "b": 2}, "- a: 1 # c\n  b: 2\n"),
        ("a:\n- 1\n", "a", {"b": 1}, "a:\n  b: 1\n"),
        ("a:\n  b: !T 1 # c\n  d: 2\n", "a", {"b": 1, "d": 3}, "a:\n  b: !T 1 # c\n  d: 3\n"),
        ("a: [80:80, http://h?q]\n", "a[0]", "x,y", 'a: ["x,y", http://h?q]\n'),
        ("{a, b: }", "a", 1, "{a: 1, b: }"),
        ("[a: 1]", "[0].b", 2, "[{a: 1, b: 2}]"),
        ("? a\n? b\n", "a", 1, "? a\n: 1\n? b\n"),
        ("on: push\n", "on", "pull", "on: pull\n"),
    ],
)
def test_a_value_is_replaced_and_what_surrounds_it_stays(before, selector, value, after):
    assert edit(before, "set", selector, value=value) == after


@pytest.mark.parametrize(
    ("before", "op", "selector", "value", "after"),
    [
        ("", "set", "a.b", 1, "a:\n  b: 1\n"),
        ("# c", "set", "a", 1, "# c\na: 1"),
        ("---\n# c\n", "set", "a", 1, "---\na: 1\n# c\n"),
        ("a: 1\r\nb: 2", "set", "c", 3, "a: 1\r\nb: 2\r\nc: 3"),
        ("a: |\n  x", "set", "b", 1, "a: |-\n  x\nb: 1"),
        ("a:\n    b: 1\n", "set", "c.d", 1, "a:\n    b: 1\nc:\n    d: 1\n"),
        ("a:\n- 1\n", "set", "b", [{"c": 1, "d": 2}], "a:\n- 1\nb:\n- c: 1\n  d: 2\n"),
        ("a:\n  b: 1\n  # c\n# d\n", "set", "e", 1, "a:\n  b: 1\n  # c\ne: 1\n# d\n"),
        ("- a: 1\n\n- a: 2\n", "append", "", {"a": 3}, "- a: 1\n\n- a: 2\n\n- a: 3\n"),
        ("-   a: 1\n", "append", "", {"a": 2, "b": 3}, "-   a: 1\n-   a: 2\n    b: 3\n"),
        ("- 'a'\n", "append", "", "b", "- 'a'\n- 'b'\n"),
        ("- - a\n", "prepend", "[0]", "b", "- - b\n  - a\n"),
        ("a: []\n", "append", "a", 1, "a: [1]\n"),
        ("a: []\n", "append", "a", {"b": [1]}, "a:\n  - b:\n      - 1\n"),
        ("[!T ]", "append", "", 2, "[!T , 2 ]"),
        ("a: [ 1 ]\n", "append", "a", 2, "a: [ 1, 2 ]\n"),
        ("[\n  1 # c\n]\n", "append", "", 2, "[\n  1, # c\n  2\n]\n"),
        ('{"a": 1}', "set", "b", "c", '{"a": 1, "b": "c"}'),
        ("a: 1\n---\nb: 1\n", "append", "", {"c": 1}, "a: 1\n---\nb: 1\n---\nc: 1\n"),
        ("a: 1\n---\nb: 1\n", "prepend", "", {"c": 1}, "c: 1\n---\na: 1\n---\nb: 1\n"),
        ("a: 1\n---\n", "set", "[1].b", 1, "a: 1\n---\nb: 1\n"),
    ],
)
def test_new_content_takes_the_style_of_its_neighbours(before, op, selector, value, after):
    assert edit(before, op, selector, value=value) == after


@pytest.mark.parametrize(
    ("before", "selector", "after"),
    [
        ("# c\na: 1 # d\n\nb: 2\n", "a", "# c\n\nb: 2\n"),
        ("a: 1\nb: 2", "b", "a: 1"),
        ("- a: 1\n  b: 2\n", "[0].a", "- b: 2\n"),
        ("a: # c\n  - 1\n  # d\n  - 2\n", "a[*]", "a: [] # c\n  # d\n"),
        ("a: 1\n", "a", "{}\n"),
        ("[1, 2, 3]", "[1]", "[1, 3]"),
        ("[1, 2, 3]", "[2]", "[1, 2]"),
        ("[\n  1, # c\n  2 # d\n]", "[1]", "[\n  1 # c\n]"),
        ("a: |+\n  x\nb: 1\n\n  # c\n", "b", "a: |+\n  x\n# c\n"),
        ("a: 1\n---\nb: 1\n---\nc: 1\n", "[1]", "a: 1\n---\nc: 1\n"),
    ],
)
def test_a_removal_takes_only_its_own_text(before, selector, after):
    assert edit(before, "delete", selector) == after


def test_a_moved_value_keeps_its_tags_and_spellings():
    text = "a:\n  mode: 0644\n  on: !Ref x\n"
    assert edit(text, "move", "a", to="b.c") == "b:\n  c:\n    mode: 0644\n    on: !Ref x\n"
    assert edit("- !Ref a\n- b\n", "move", "[0]", to="[1]") == "- b\n- !Ref a\n"


@pytest.mark.parametrize(
    "string", ["no", "on", "1.10", "null", "", "~", "y", "1e3", "0o7", "12:30", "2024-01-01", "<<"]
)
def test_a_string_that_could_be_misread_is_quoted(string):
    assert edit("v: x\n", "set", "v", value=string) == f'v: "{string}"\n'


@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_both_versions_of_yaml_read_what_is_written(version):
    values = ["1_0", "+.5", "=", "Off", "1.2.3", "-a", "a:b", "\x85", 1e22, {"n": "-"}]
    values.append({"k" * 2000: [1]})
    text = edit(f"%YAML {version}\n---\na: 0\nb: [0]\n", "set", "a", value=values)
    text = edit(text, "set", "b", value=values)
    assert YAML(typ="safe", pure=True).load(text) == {"a": values, "b": values}


def test_scalars_are_read_as_yaml_1_2():
    text = "[on, 0644, 0o17, 1_000, 1e3, 2024-01-01, ~, !!float 1, !!str 1, !Ref x]"
    assert repr(data(text)) == repr(["on", 644, 15, 1000, 1e3, "2024-01-01", None, 1.0, "1", "x"])


def test_a_key_that_is_a_collection_is_read_as_its_text():
    assert data("a: {[b]: 1}\n") == {"a": {"[b]": 1}}


def test_setting_an_inherited_key_gives_the_mapping_its_own():
    text = edit(edit(MERGED, "set", "v", value=2), "set", "svc.x", value=3)
    assert text == "base: &b {x: 1}\nsvc:\n  <<: *b\n  x: 3\nv: 2\n"


def test_removing_an_inherited_key_copies_the_others():
    base = "a: &a {x: 1, z: yes}\n"
    assert edit(base + "b:\n  <<: *a\n  x: 2\n", "delete", "b.x") == base + "b:\n  z: yes\n"


def test_an_edit_through_an_alias_copies_tags_and_spellings():
    base = "a: &a\n  r: !Ref x\n  m: 0644\n"
    result = edit(base + "b: *a # c\n", "set", "b.k", value=1)
    assert result == base + "b: # c\n  r: !Ref x\n  m: 0644\n  k: 1\n"


SHARED = "a: &a\n  x: &x 1 # c\n  l: [7]\nb: &b\n  <<: *a\nc: *b\nd: {<<: [*b], x: 0}\ne: [*x]\n"


@pytest.mark.parametrize(
    ("op", "selector", "value", "old", "new", "following"),
    [
        ("set", "a.x", 2, "1", "2", "b.x, c.x, e[0]"),
        ("set", "a.k", 2, "[7]\n", "[7]\n  k: 2\n", "b.k, c.k, d.k"),
        ("set", "a", {"x": 2, "l": [7]}, "1", "2", "b.x, c.x, e[0]"),
        ("set", "b.x", 2, "*a\n", "*a\n  x: 2\n", "c.x"),
        ("merge", "a", {"x": 2}, "1", "2", "b.x, c.x, e[0]"),
        ("append", "a.l", 8, "[7]", "[7, 8]", "b.l, c.l, d.l"),
        ("delete", "a.l", None, "  l: [7]\n", "", "b.l, c.l, d.l"),
    ],
)
def test_an_edit_at_an_anchor_reaches_its_uses_and_names_them(
    op, selector, value, old, new, following
):
    notes = []
    assert edit(SHARED, op, selector, value=value, note=notes.append) == SHARED.replace(old, new)
    assert notes == [f"also changes, through an anchor: {following}"]


@pytest.mark.parametrize("change", [Remove(("base",)), Put(("base",), 1)])
def test_an_edit_that_would_break_an_alias_is_refused(change):
    message = refusal(YamlDocument(MERGED, "a.yaml").edited, [change]).message
    assert "anchor &b on line 1, which *b uses on line 3" in message
    assert "file_edit" in message


def test_an_alias_never_falls_back_to_an_earlier_anchor_of_its_name():
    assert "&x on line 2" in refusal(edit, "a: &x 1\nb: &x 2\nc: *x\n", "delete", "b").message


@pytest.mark.parametrize("op", ["set", "merge"])
def test_a_value_that_was_given_is_not_overruled_by_an_anchor(op):
    value = {"base": {"x": 2}, "svc": {"x": 1}, "v": 1}
    assert "anchor" in refusal(edit, MERGED, op, "", value=value).message


def test_a_byte_in_another_encoding_is_called_that():
    assert "line 1, column 3: this byte is not UTF-8" in refusal(data, "# \udcfc\na: 1\n").message


def test_an_anchored_value_can_change_where_nothing_else_does():
    text = "a: &a {x: 1}\nb: {<<: *a, x: 2}\n"
    assert edit(text, "set", "a.x", value=3) == text.replace("1", "3")
    assert edit("- &a {x: 1}\n- *a\n", "set", "[*].x", value=2) == "- &a {x: 2}\n- x: 2\n"


def test_several_documents_cannot_be_cut_to_one():
    assert "several documents" in refusal(edit, "a: 1\n---\nb: 1\n", "delete", "[1]").message


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("a: 1\n b: 2\n", "line 2, column 3"),
        ("a: [h:80]\r\n😀: b: c\r\n", "line 2, column 5"),
        ("a:\n\t- 1\n", "line 2, column 1"),
        ("a: 1\na: 2\n", "line 2, column 1: the key 'a' repeats the one on line 1"),
        ("a: *b\n", "line 1, column 4"),
        ("a: &a [*a]\n", "line 1, column 8"),
        ("<<: 1\n", "line 1, column 5"),
        ("é: \x01\n", "line 1, column 4"),
        ("a: \udcff\n", "line 1, column 4"),
    ],
)
def test_a_broken_document_says_where(text, where):
    error = refusal(data, text)
    assert error.kind == "parse_error"
    assert f"a.yaml, {where}" in error.message


def chain(count, template):
    lines = (f"a{n + 1}: &a{n + 1} {template.replace('@', f'*a{n}')}\n" for n in range(count))
    return "a0: &a0 {k: v}\n" + "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(chain(30, "[@, @, @, @]"), id="aliases"),
        pytest.param(chain(60, "{<<: [@, @]}"), id="merges"),
        pytest.param(chain(250, "[@]"), id="deep through aliases"),
        pytest.param("[" * 1_000_000, id="deep flow"),
        pytest.param("- " * 201 + "x", id="deep block"),
    ],
)
def test_bombs_and_deep_nesting_are_too_large(text):
    assert refusal(data, text).kind == "too_large"


def test_the_deepest_document_allowed_can_be_edited_and_copied():
    deep = "[" * 199 + "1" + "]" * 199
    document = YamlDocument(f"a: &a {deep}\nb: *a\n", "a.yaml")
    result = document.edited([Insert(("b", *[0] * 198), 1, 2)])
    assert result == f"a: &a {deep}\nb:\n  {'- ' * 199}1\n{'  ' * 199}- 2\n"
