"""What a read or a write must not keep quiet about: names, encodings, syntax and lost text."""

import json
import re

import pytest

from loom_tools import ToolError
from loom_tools.documents.tools import DocGet, DocSet
from loom_tools.files.edit import FileEdit
from loom_tools.files.listing import DirectoryList
from loom_tools.files.read import FileRead
from loom_tools.files.write import FileWrite
from support.calls import refused
from support.repos import write
from support.samples import notebook

JAPANESE = "名前 = 表\nsize = 1\n".encode("shift_jis")


def require_distinct(project, asked):
    if (project / asked).exists():
        pytest.skip("this file system takes both spellings")


@pytest.mark.parametrize(
    ("asked", "on_disk"),
    [
        ("caf\u00e9.json", "cafe\u0301.json"),
        ("9.41 AM.json", "9.41\u202fAM.json"),
        ("a\u00a0b/it's.json", "a b/it\u2019s.json"),
        ("a.json", "\u200ba.json"),
        ("readme.json", "README.json"),
    ],
)
def test_a_missing_file_names_the_one_that_looks_the_same(direct, project, asked, on_disk):
    write(project, {on_disk: "{}"})
    require_distinct(project, asked)
    for tool, arguments in [
        (FileRead, {}),
        (DirectoryList, {}),
        (FileEdit, {"old_string": "{", "new_string": "["}),
        (DocGet, {}),
        (DocSet, {"selector": "a", "value": "b"}),
    ]:
        with pytest.raises(ToolError, match=f"not_found.*{re.escape(json.dumps(on_disk))}"):
            direct(tool, path=asked, **arguments)
    assert f"beside {json.dumps(on_disk)}" in direct(FileWrite, path=asked, content="{}")


def test_searches_name_a_lookalike_but_nothing_names_a_secret(loom, project):
    write(project, {"a\u00a0b/f.py": "x = 1\n", ".env": "KEY=1\n"})
    assert "u00a0" in refused(loom, "not_found", "content_search", pattern="x", path="a b")
    assert "u00a0" in refused(loom, "not_found", "code", action="outline", path="a b/f.py")
    assert "u00a0" in refused(loom, "not_found", "shell", command="true", cwd="a b")
    assert "looks the same" not in refused(loom, "not_found", "file_read", path=".e\u200bnv")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [("size", "大きさ", "invalid_input"), ("\\", "/", "invalid_input"), ("名前", "x", "no_match")],
    ids=["mixing", "half a character", "no match"],
)
def test_an_edit_in_an_unknown_encoding_is_refused_naming_it(direct, project, old, new, kind):
    write(project, {"f": JAPANESE})
    with pytest.raises(ToolError, match=f"(?s){kind}.*ass its encoding"):
        direct(FileEdit, path="f", old_string=old, new_string=new)
    assert (project / "f").read_bytes() == JAPANESE


def test_doc_set_mixes_no_encodings_either(direct, project):
    write(project, {"f.json": b'["\xe9", "x"]'})
    with pytest.raises(ToolError, match="Pass its encoding"):
        direct(DocSet, path="f.json", selector="[1]", value="ü")
    direct(DocSet, path="f.json", selector="[1]", value="ü", encoding="cp1252")
    assert (project / "f.json").read_bytes() == b'["\xe9", "\xfc"]'


def test_ascii_or_a_named_encoding_may_be_written(direct, project):
    write(project, {"f": JAPANESE})
    direct(FileEdit, path="f", old_string="1", new_string="2")
    direct(FileEdit, path="f", old_string="size", new_string="大きさ", encoding="shift_jis")
    assert (project / "f").read_bytes().decode("shift_jis") == "名前 = 表\n大きさ = 2\n"


@pytest.mark.parametrize(
    ("name", "content", "old", "new", "line"),
    [
        ("a.json", '{\n"a": 1,\n"b": 2\n}', "1,", "1", 3),
        ("package.json", '{\n"a": 1,\n"b": 2}', '"b": 2', "", "[23]"),
        ("a.json", '\ufeff// c\r\n{"a": 1}\r\n', "1", "", 2),
        ("a.yaml", "a: 1\nb: 2\n", "b: 2", "b: c: d", 2),
        ("a.toml", "a = 1\nb = 2\n", "2", "two", 2),
        ("a.ipynb", notebook(), '"cells": [', '"cells" [', 2),
    ],
    ids=range(6),
)
def test_an_edit_that_breaks_a_document_says_where(direct, project, name, content, old, new, line):
    note = f"{name} parsed before this change, and now has a syntax error.* line {line},"
    write(project, {name: content.encode()})
    edit = {"path": name, "old_string": old, "new_string": new}
    assert re.search(note, direct(FileEdit, **edit, dry_run=True))
    assert re.search(note, direct(FileWrite, path=name, content=content.replace(old, new)))


def test_an_edit_that_leaves_json_but_no_notebook_says_so(direct, project):
    write(project, {"a.ipynb": notebook()})
    said = direct(FileEdit, path="a.ipynb", old_string='"cells"', new_string='"cell"')
    assert "parsed before" in said and 'no list of "cells"' in said


@pytest.mark.parametrize(
    ("name", "content", "new"),
    [
        ("a.json", '{"a": 1}', "2"),
        ("a.json", '{"a" 1}', "2"),
        ("tsconfig.json", '{"a": 1}', "2 /* why */"),
        ("a.yaml", "a: 1\n", "!Ref Env"),
        ("a.txt", '{"a": 1}', ""),
    ],
)
def test_a_document_that_is_no_worse_gets_no_note(direct, project, name, content, new):
    write(project, {name: content})
    assert "parsed" not in direct(FileEdit, path=name, old_string="1", new_string=new)


def test_a_write_says_what_it_replaced_and_the_undo_that_it_names_works(loom, project):
    lines = "".join(f"line {n}\n" for n in range(200))
    write(project, {"f": lines})
    said = loom.call("file_write", path="f", content="new\n")
    assert "replaced 200 lines with 1, in a file that this server had not read" in said
    loom.call("undo", change=re.search(r"undo with change=(\w+)", said)[1])
    assert (project / "f").read_text() == lines

    assert "replaced" not in loom.call("file_write", path="f", content=lines.replace("7", "8"))
    assert "replaced 200 lines with 2;" in loom.call("file_write", path="f", content="a\nb\n")
    lazy = loom.call("file_write", path="f", content="# ... rest of the code remains unchanged\n")
    assert "line 1 (# ... rest of the code remains unchanged) was written as it is" in lazy


def test_edits_are_made_in_order_as_one_change_or_not_at_all(loom, project):
    write(project, {"f": b"a\r\nb\r\nb\r\n"})
    edits = [
        {"old_string": "a\n", "new_string": "c\nd\n"},
        {"old_string": "d", "new_string": "e"},
        {"old_string": "b", "new_string": "", "replace_all": True},
    ]
    miss = {"old_string": "a", "new_string": "z"}
    assert "edits[3]" in refused(loom, "no_match", "file_edit", path="f", edits=[*edits, miss])
    assert "Both" in refused(loom, "invalid_input", "file_edit", path="f", edits=edits, **miss)
    assert "or edits" in refused(loom, "invalid_input", "file_edit", path="f", old_string="a")
    assert "200" in refused(loom, "too_large", "file_edit", path="f", edits=[miss] * 201)
    assert (project / "f").read_bytes() == b"a\r\nb\r\nb\r\n"
    said = loom.call("file_edit", path="f", edits=edits)
    assert "+c\n+e\n" in said and "4 replacements" in said and said.count("change: ") == 1
    assert (project / "f").read_bytes() == b"c\r\ne\r\n\r\n\r\n"


def test_iso_2022_is_named_on_a_read_and_neither_mixed_nor_split_by_an_edit(loom, project):
    (path := project / "a.txt").write_bytes("注文 order\n".encode("iso2022_jp"))
    assert 'encoding="iso2022_jp"' in loom.call("file_read", path="a.txt")
    for old, new in ("order", "語"), ("J8", "x"):
        with pytest.raises(ToolError, match="iso2022_jp"):
            loom.call("file_edit", path="a.txt", old_string=old, new_string=new)
    loom.call("file_edit", path="a.txt", old_string="order", new_string="bill")
    loom.call("file_edit", path="a.txt", old_string="bill", new_string="語", encoding="iso2022_jp")
    assert path.read_bytes() == "注文 語\n".encode("iso2022_jp")
