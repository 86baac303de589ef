"""The note after a text edit knows each format, and is silent on what the format allows."""

import pytest

from loom_tools.documents.checks import new_error_note


def note(name, before, after):
    return new_error_note(name, before.encode(), after.encode(), None)


@pytest.mark.parametrize(
    ("name", "before", "valid", "broken"),
    [
        ("f.json5", '{"a": 1}', "{a: 'x', /* c */}", "{a: 'x}"),
        ("f.jsonl", "1\n", '1\n\n{"a": 2}\n', '1\n{"a":\n2}\n'),
        ("bun.lock", '{"a": 1}', '{"a": 1,}', '{"a" 1}'),
        ("f.toml", "t = {\n a = 1,\n}\n", "t = {\n a = 2,\n}\n", "t = {\n a = ,\n}\n"),
        ("f.md", "---\na: 1\n---\n", "---\na: 1\n---\n\n---\nb: [\n", "---\na: b: c\n---\n"),
        ("f.md", "# Title\n", "---\n\n# Title\n", "---\na: 1\n# Title\n"),
        ("f.yaml", "a: 1\n", "a: {{ .x }}\n\t\nb: 1\n", "a: [\n"),
        ("templates/f.yaml", "a: 1\n", "{{- if .x }}\na: 1\n{{- end }}\n", "a: 1\n b: 2\n"),
    ],
)
def test_only_a_broken_document_gets_the_note(name, before, valid, broken):
    assert note(name, before, valid) is None
    assert "syntax error" in note(name, before, broken)


def test_a_tag_that_breaks_yaml_outside_a_folder_of_templates_gets_the_note():
    assert "template syntax" in note("play.yml", "a: 1\n", "a: {{ x }}/bin\n")


def test_a_new_file_that_is_broken_gets_the_note(loom):
    for name, valid, broken in ("a.json", "[1] // c", "[1"), ("a.py", "x = 1", "x = ("):
        assert "syntax" not in loom.call("file_write", path=f"good/{name}", content=valid)
        said = loom.call("file_write", path=name, content=broken)
        assert f"[loom] {name} has a syntax error" in said
    create = {"op": "file.create", "path": "a.toml", "content": "a = "}
    assert "a.toml has a syntax error" in loom.call("execute_plan", operations=[create])
