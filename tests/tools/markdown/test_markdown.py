import pytest
from hypothesis import given
from hypothesis import strategies as st

from loom_tools import ToolError
from loom_tools.markdown.operations import apply

NESTED = "## A\n\nold\n\n### A1\n\n```\n# x\n```\n\n## B\n\nb\n"
CASES = [
    ("A\n=\n***\nB\n=\n", "replace_section", {"content": "n"}, "A\n=\nn\n\nB\n=\n"),
    ("# A\n\nold\n", "replace_section", {"content": "## A\nn"}, "# A\n\n## A\nn\n"),
    ("# [A]\n\n- a\n", "upsert_bullet", {"bullet": "n"}, "# [A]\n\n- a\n- n\n"),
    ("# A\n", "upsert_bullet", {"bullet": "n\n- s\n  - t"}, "# A\n\n- n\n  - s\n    - t\n"),
    (
        "[u]\n# A\n\n[v] [w]\n\n[U]: /u\n[v]: /v\n[w]: /w\n",
        "replace_section",
        {"content": "[w]\n\n[w]: /new"},
        "[u]\n# A\n\n[w]\n\n[w]: /new\n\n[U]: /u\n",
    ),
    (NESTED, "replace_section", {"content": "new"}, "## A\n\nnew\n\n## B\n\nb\n"),
    (NESTED, "replace_section", {"content": "## A\n\nnew\n"}, "## A\n\nnew\n\n## B\n\nb\n"),
    (NESTED, "replace_section", {"content": ""}, "## A\n\n## B\n\nb\n"),
    ("# A\n# B\n", "replace_section", {"content": "é"}, "# A\n\né\n\n# B\n"),
    ("A\n=\nold\n\nB\n=\n", "replace_section", {"content": "new"}, "A\n=\nnew\n\nB\n=\n"),
    (
        "---\n# A\nx: 1\n---\n> # A\n# A\nold",
        "replace_section",
        {"content": "new"},
        "---\n# A\nx: 1\n---\n> # A\n# A\nnew",
    ),
    ("# A\n\na\n", "insert_after_heading", {"content": "n"}, "# A\n\nn\n\na\n"),
    ("# A\n\n- a\n", "insert_after_heading", {"content": "- n"}, "# A\n\n- n\n- a\n"),
    ("# A\n## C\n# B\n", "insert_after_section", {"content": "# N"}, "# A\n## C\n\n# N\n\n# B\n"),
    ("# A\n\na", "insert_after_section", {"content": "n"}, "# A\n\na\n\nn"),
    ("# A\n", "insert_before_heading", {"content": "n"}, "n\n\n# A\n"),
    ("# A\na\n\n# B\nb\n", "move_section", {"after": "B"}, "# B\nb\n\n# A\na\n"),
    ("# B\nb\n\n# A\na", "move_section", {"before": "# B"}, "# A\na\n\n# B\nb"),
    ("# A\n\n* a\n\n## C\n", "upsert_bullet", {"bullet": "- n"}, "# A\n\n* a\n* n\n\n## C\n"),
    ("# A\n\n- a\n  - b\n", "upsert_bullet", {"bullet": "a"}, "# A\n\n- a\n  - b\n"),
    ("# A\n- [ ] a\n", "upsert_bullet", {"bullet": "[x] a"}, "# A\n- [x] a\n"),
    ("# A\n1. a\n\n2. b\n", "upsert_bullet", {"bullet": "c"}, "# A\n1. a\n\n2. b\n\n3. c\n"),
    ("# A\ntext\n", "upsert_bullet", {"bullet": "n"}, "# A\ntext\n\n- n\n"),
    (
        "# A\n| aaa | b |\n|-----|---|\n\nend\n",
        "table_append",
        {"row": "1 | x\\|y"},
        "# A\n| aaa | b |\n|-----|---|\n| 1   | x\\|y |\n\nend\n",
    ),
]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "op", "fields", "result"), CASES)
def test_an_operation_changes_its_place_alone(text, op, fields, result, end):
    edited = apply(text.replace("\n", end), "a.md", op, heading="A", **fields)
    assert edited == result.replace("\n", end)


def test_a_repeated_heading_is_told_apart_by_rank_or_parent():
    text = "# One\n## Use\n1\n# Two\n## Use\n2\n### Use\n3\n"
    with pytest.raises(ToolError, match=r"ambiguous.*One > Use \(line 2\)"):
        apply(text, "a.md", "replace_section", heading="Use", content="n")
    for heading, old in ("One > Use", "1"), ("### Use", "3"):
        edited = apply(text, "a.md", "replace_section", heading=heading, content="n")
        assert edited == text.replace(old, "n")


@pytest.mark.parametrize(
    ("op", "fields", "said"),
    [
        ("replace_section", {"heading": "x", "content": "n"}, "no_match.*## A; ### A1; ## B"),
        ("replace_section", {"content": "```\nopen"}, "Close any code fence"),
        ("replace_section", {}, "content is missing"),
        ("move_section", {"after": "A1"}, "inside the section"),
        ("table_append", {"row": "a"}, "no_match.*0 tables"),
    ],
)
def test_what_cannot_be_done_says_why(op, fields, said):
    with pytest.raises(ToolError, match=said):
        apply(NESTED, "a.md", op, **{"heading": "A", **fields})


BODIES = st.sampled_from(["", "text\n", "\n- a\n- b\n\n", "```\n# no\n```\n", "\n\n    # code\n"])


@given(st.lists(BODIES, min_size=2, max_size=6), st.data())
def test_moving_a_section_keeps_every_line(bodies, data):
    text = "".join(f"# S{number}\n{body}" for number, body in enumerate(bodies))
    moved, target = data.draw(st.permutations(range(len(bodies))))[:2]
    edited = apply(text, "a.md", "move_section", heading=f"S{moved}", before=f"S{target}")
    order = [number for number in range(len(bodies)) if number != moved]
    order.insert(order.index(target), moved)
    assert edited.split() == "".join(f"# S{n}\n{bodies[n]}" for n in order).split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Top\n\n##\xa0Usage\n", "Line 3 is no heading, because it has U+00A0"),
        ("##Usage\r\n", "Line 1 is no heading, because no space follows"),
        ("```\n\n## Usage\n", "Line 3 is no heading, because it lies in code"),
    ],
)
def test_a_line_that_only_looks_like_the_heading_is_explained(text, cause):
    with pytest.raises(ToolError) as caught:
        apply(text, "f.md", "replace_section", heading="## Usage", content="x")
    assert caught.value.kind == "no_match" and cause in caught.value.message
