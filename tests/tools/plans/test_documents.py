"""Document operations in a plan, where a run of sets is made with one parse."""

from support.repos import write


def sets(path, **values):
    return [{"op": "doc.set", "path": path, "selector": k, "value": v} for k, v in values.items()]


def test_a_run_of_sets_still_says_what_became_of_a_tag_or_a_date(plan, project):
    write(project, {"f.yaml": "a: 1\nb: !Ref x\nc: 1\n", "f.toml": "a = 1\nb = 2020-01-01\n"})
    said = plan(*sets("f.yaml", a=2, b="y", c=2), *sets("f.toml", a=2, b="soon"))
    assert "operations[1]: kept the tag !Ref on b" in said
    assert "operations[4]: now a string" in said


def test_front_matter_and_sections_are_edited_in_one_plan(plan, project):
    write(project, {"p.md": "---\n\na: 1\n---\n# Title\n\nOld.\n", "d.jsonl": '{"a": 1}\n'})
    plan(
        *sets("p.md", a=2, b=3),
        {"op": "md.replace_section", "path": "p.md", "heading": "Title", "content": "New."},
        {"op": "doc.append", "path": "d.jsonl", "value_json": '{"a": 2}'},
    )
    assert plan.files() == {
        "p.md": b"---\n\na: 2\nb: 3\n---\n# Title\n\nNew.\n",
        "d.jsonl": b'{"a": 1}\n{"a": 2}\n',
    }
