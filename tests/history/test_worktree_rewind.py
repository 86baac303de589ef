"""A rewind of a checkout that holds a linked worktree."""

from support.history import checkpoint, rewind
from support.repos import commit, git, write
from support.wire import Wire


def test_a_worktree_inside_the_project_is_rewound_only_if_it_is_named(repo):
    commit(repo, {"a.txt": "old\n"})
    with Wire(repo) as server:
        mark = checkpoint(server)
        git(repo, "worktree", "add", "-q", "trees/one")
        write(repo, {"a.txt": "new\n", "trees/one/work.txt": "theirs\n"})
        said = rewind(server, mark)
        assert (repo / "a.txt").read_text() == "old\n" and (repo / "trees/one/work.txt").exists()
        assert said.count("not restored") == 1 and "rewind it too: trees/one\n" in said + "\n"
        said = rewind(server, mark, paths=["trees/one"])
        assert not (repo / "trees/one/work.txt").exists()
        assert "because it is git's own data: trees/one/.git" in said
