from support.command import run_loom


def test_the_terminal_lists_undoes_and_redoes_a_servers_writes(loom, project):
    (project / ".loom.toml").write_text('[mcp]\nsurface = "core"\n')
    first = loom.call("file_write", path="f", content="1\n").rpartition("change: ")[2]
    loom.call("file_write", path="f", content="2\n")
    assert run_loom(project, "undo", "list").stdout.splitlines()[1].startswith(first)
    assert run_loom(project, "undo", "--since", first).returncode == 0
    assert not (project / "f").exists()
    assert "+1" in run_loom(project, "undo", "redo", "--dry-run", first).stdout
    assert run_loom(project.parent, "undo", "redo", "--project", project).returncode == 0
    assert (project / "f").read_text() == "2\n"

    (project / "f").write_text("mine\n")
    done = run_loom(project, "undo")
    assert (done.returncode, done.stderr[:13]) == (1, "error[stale]:")


def test_a_read_only_project_is_not_undone(loom, project):
    loom.call("file_write", path="f", content="1")
    done = run_loom(project, "undo", env={"LOOM_READ_ONLY": "1"})
    assert done.returncode == 1
    assert "read" in done.stderr
    assert (project / "f").exists()


def test_two_ids_are_a_usage_error(project):
    done = run_loom(project, "undo", "a", "b")
    assert done.returncode == 2
    assert "--since" in done.stderr
