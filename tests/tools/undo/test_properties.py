import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.repos import write

NAMES = ["a", "b", "old/c", "new/d", "new/deep/e", "old/new/f"]
TEXTS = st.sampled_from(["", "1\n", "2\r\n", "\0", "ü"])
VALUES = st.none() | TEXTS | st.tuples(TEXTS, st.sampled_from([0o600, 0o644, 0o755]))
SERIES = st.lists(st.dictionaries(st.sampled_from(NAMES), VALUES, min_size=1), max_size=6)


def tree(root):
    return {
        str(path.relative_to(root)): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


@pytest.mark.long
@settings(max_examples=80)
@given(series=SERIES, data=st.data())
def test_any_series_of_writes_can_be_walked_back_and_forth_exactly(
    tmp_path_factory, session, series, data
):
    project = tmp_path_factory.mktemp("walk").resolve() / "proj"
    write(project, {"a": b"\xff\n", "old/c": "c"})
    (project / "a").chmod(0o750)
    one = session(project)
    trees, changes = [tree(project)], []
    for files in series:
        possible = {n: v for n, v in files.items() if v is not None or (project / n).exists()}
        if change := one.change(possible):
            changes.append(change)
            trees.append(tree(project))

    end = len(changes)
    for action, expected in [("undo", trees[-2::-1]), ("redo", trees[1:])]:
        for each in expected[:end]:
            one.call(action)
            assert tree(project) == each

    at = end
    for goal in [0, end, *data.draw(st.lists(st.integers(0, end), max_size=4))]:
        if goal < at:
            one.call("undo", since=changes[goal])
        elif goal == end > at:
            one.call("redo", since=changes[at])
        else:
            for change in changes[at:goal]:
                one.call("redo", change=change)
        assert tree(project) == trees[goal]
        at = goal
