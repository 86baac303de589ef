"""Plans on files and diffs as other programs save them."""

import subprocess

import pytest

from support.repos import write


def test_a_diff_of_two_folders_makes_and_deletes_files(plan, project, tmp_path):
    write(project, {"gone": "x\n", "emptied": "y\n"})
    write(tmp_path / "a", {"gone": "x\n", "emptied": "y\n"})
    write(tmp_path / "b", {"made": "z\n", "emptied": ""})
    diff = subprocess.run(["diff", "-ruN", "a", "b"], cwd=tmp_path, capture_output=True, text=True)
    plan({"op": "patch.apply", "diff": diff.stdout})
    assert plan.files() == {"made": b"z\n", "emptied": b""}


JAPANESE = "# 表\n\nsize = 1\n"
ADDITIONS = [
    {"op": "replace", "old_string": "size", "new_string": "名"},
    {"op": "file.append", "content": "名\n"},
    {"op": "patch.apply", "diff": "--- a/f\n+++ b/f\n@@ -3 +3 @@\n-size = 1\n+名\n"},
]


@pytest.mark.parametrize("addition", ADDITIONS, ids=lambda op: op["op"])
def test_a_plan_mixes_no_encodings_and_writes_the_one_named(plan, project, addition):
    (project / "f").write_bytes(JAPANESE.encode("shift_jis"))
    operation = addition if "diff" in addition else addition | {"path": "f"}
    assert "Pass its encoding" in plan.refused("invalid_input", operation)
    said = plan(operation | {"encoding": "shift_jis"})
    assert "+名" in said
    text = plan.files()["f"].decode("shift_jis")
    assert text.startswith("# 表\n") and "名" in text


def test_a_plan_does_not_replace_half_of_a_character(plan, project):
    (project / "f").write_bytes(JAPANESE.encode("shift_jis"))
    operation = {"op": "replace", "glob": "*", "old": "\\", "new": "/"}
    assert "second byte" in plan.refused("invalid_input", operation)


def test_a_named_encoding_holds_for_the_rest_of_the_plan(plan, project):
    create = {"op": "file.create", "path": "f.yaml", "content": "é: a\n", "encoding": "cp1252"}
    sets = [{"op": "doc.set", "path": "f.yaml", "selector": key, "value": "ü"} for key in "éb"]
    assert "+é: ü\n+b: ü\n" in plan(create, *sets)
    assert plan.files() == {"f.yaml": "é: ü\nb: ü\n".encode("cp1252")}
    beyond = sets[0] | {"value": "名", "encoding": "cp1252"}
    assert "U+540D, which cp1252 cannot store" in plan.refused("invalid_input", beyond)


def test_a_field_and_its_alias_may_not_disagree(plan, project):
    write(project, {"f": "a b"})
    operation = {"op": "replace", "path": "f", "old_string": "a", "new_string": ""}
    assert "not both" in plan.refused("invalid_input", operation | {"old": "b"})
    plan(operation | {"old": "", "new": ""})
    assert plan.files() == {"f": b" b"}


def test_a_plan_says_which_files_its_text_edits_broke(plan, project):
    write(project, {f"{n:02}.json": "[1]" for n in range(21)} | {"0.py": "[1]"})
    said = plan({"op": "replace", "glob": "*", "old": "]", "new": ""})
    assert "0.py parsed before this change" in said and "00.json parsed before" in said
    assert "errors in 02.json, 03.json, 04.json and 14 more too" in said
    assert "checked in only 20 of 22 files" in said


def test_a_plan_names_the_places_that_follow_an_anchor(plan, project):
    (project / "f.yaml").write_text("a: &a 1\nb: *a\n")
    assert "anchor: b" in plan({"op": "doc.set", "path": "f.yaml", "selector": "a", "value": 2})


def test_a_set_sees_what_an_earlier_one_changed_through_an_anchor(plan, project):
    (project / "f.yaml").write_text("a: &a 1\nb: *a\n")
    sets = [{"op": "doc.set", "path": "f.yaml", "selector": key, "value": 2} for key in "ab"]
    plan(*sets)
    assert plan.files() == {"f.yaml": b"a: &a 2\nb: *a\n"}
