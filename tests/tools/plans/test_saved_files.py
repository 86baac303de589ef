"""Plans on files and diffs as other programs save them."""

import subprocess

from support.repos import write


def test_a_diff_of_two_folders_makes_and_deletes_files(plan, project, tmp_path):
    write(project, {"gone": "x\n", "emptied": "y\n"})
    write(tmp_path / "a", {"gone": "x\n", "emptied": "y\n"})
    write(tmp_path / "b", {"made": "z\n", "emptied": ""})
    diff = subprocess.run(["diff", "-ruN", "a", "b"], cwd=tmp_path, capture_output=True, text=True)
    plan({"op": "patch.apply", "diff": diff.stdout})
    assert plan.files() == {"made": b"z\n", "emptied": b""}


def test_a_plan_says_when_it_mixes_encodings(plan, project):
    (project / "f").write_bytes(b"\xfcber\n")
    assert "other bytes" not in plan({"op": "file.append", "path": "f", "content": "e\n"})
    assert "other bytes of f" in plan({"op": "file.append", "path": "f", "content": "é\n"})


def test_a_plan_names_the_places_that_follow_an_anchor(plan, project):
    (project / "f.yaml").write_text("a: &a 1\nb: *a\n")
    assert "anchor: b" in plan({"op": "doc.set", "path": "f.yaml", "selector": "a", "value": 2})


def test_a_set_sees_what_an_earlier_one_changed_through_an_anchor(plan, project):
    (project / "f.yaml").write_text("a: &a 1\nb: *a\n")
    sets = [{"op": "doc.set", "path": "f.yaml", "selector": key, "value": 2} for key in "ab"]
    plan(*sets)
    assert plan.files() == {"f.yaml": b"a: &a 2\nb: *a\n"}
