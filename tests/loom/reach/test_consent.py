import httpx2
import mcp
import mcp_types as types
import pytest
from mcp.client.streamable_http import streamable_http_client

from loom import FileRead, Server, Shell
from loom.project.reach.allowances import Allowance, read, record_of
from loom.services.reach.blocked_paths import blocked_paths, new_worktree
from loom.transports import Http
from support.calls import refused as refusal
from support.no_history import loom as loom
from support.repos import git, write
from support.sdk import ERAS, call, connect, refused
from support.web import TOKEN


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_a_refusal_asks_the_user_and_no_command_runs_twice(era, project, outside):
    write(outside, {"notes/a.md": "A\n", "notes/b.md": "B\n"})
    git(outside, "init", "-q", "--bare", "remote.git")
    answers, shown = [], []

    async def user(_, form):
        shown.append(form.message)
        if (answer := answers.pop()) == "cancel":
            return types.ElicitResult(action="cancel")
        return types.ElicitResult(action="accept", content={"allow": answer})

    async with connect(era, project, elicitation_callback=user) as client:
        answers[:] = ["once"]
        assert await call(client, "file_read", path="~/notes/a.md") == "A\n"
        assert f"read '{outside}/notes/a.md'?" in shown[-1]
        answers[:] = ["cancel"]
        said = await refused(client, "outside_project", "file_read", path="~/notes/a.md")
        assert "loom allow" in said
        answers[:] = ["no"]
        said = await refused(client, "outside_project", "file_read", path="~/notes/a.md")
        assert "declined" in said
        await refused(client, "outside_project", "file_read", path="~/notes/a.md")
        answers[:] = ["once"]
        await call(client, "file_edit", path="~/notes/b.md", old_string="B", new_string="BB")
        assert (outside / "notes/b.md").read_text() == "BB\n"
        assert len(shown) == 4

        append = "echo run >> runs; echo C >> ~/notes/b.md"
        answers[:] = ["once"]
        assert "one more run" in await refused(client, "command_failed", "shell", command=append)
        assert (project / "runs").read_text() == "run\n"
        await call(client, "shell", command=append)
        answers[:] = ["cancel"]
        await refused(client, "command_failed", "shell", command=append)
        assert (outside / "notes/b.md").read_text() == "BB\nC\n"
        assert read(record_of(project)) == []

        push = "git push ../../remote.git main"
        answers[:] = ["always"]
        assert "now allowed" in await refused(client, "command_failed", "shell", command=push)
        await call(client, "shell", command=push)
        assert git(outside / "remote.git", "log", "--format=%s") == "Add files\n"

        answers[:] = ["always"]
        await call(client, "shell", command="git worktree add -b fix ../fix")
        await call(client, "file_write", path="../fix/b.py", content="")
        assert "b.py" in await call(client, "git", operation="status", cwd="../fix")
    assert len(shown) == 8
    allowed = outside / "remote.git", project.parent / "fix"
    assert read(record_of(project)) == [Allowance(str(path), True) for path in allowed]


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("mode", [{}, {"json_response": True}], ids=str)
async def test_the_user_is_asked_over_http_wherever_a_question_can_travel(mode, project, outside):
    write(outside, {"notes/a.md": "A\n"})

    async def user(_, form):
        return types.ElicitResult(action="accept", content={"allow": "once"})

    http, settings = Http(port=0, token=TOKEN, **mode), {"history.enabled": False}
    with Server(tools=[FileRead, Shell], project=project, settings=settings).start(http):
        for era in ERAS:
            async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}) as web:
                streams = streamable_http_client(http.url, http_client=web)
                async with mcp.Client(streams, mode=era, elicitation_callback=user) as client:
                    if era == "legacy" and mode:
                        note = "~/notes/a.md"
                        said = await refused(client, "outside_project", "file_read", path=note)
                        assert f"loom allow {outside}/notes/a.md" in said
                        continue
                    assert await call(client, "file_read", path="~/notes/a.md") == "A\n"
                    command = f"echo run >> {era}; touch ~/notes/{era}"
                    await refused(client, "command_failed", "shell", command=command)
                    assert (project / era).read_text() == "run\n"
                    await call(client, "shell", command=command)


@pytest.mark.slow
def test_with_nobody_to_ask_a_refusal_names_the_command(project, outside, loom):
    said = refusal(loom, "denied", "shell", command="git worktree add -b fix '../a fix'")
    assert said.endswith(f"loom allow '{project.parent}/a fix' --write --project {project}")
    said = refusal(loom, "denied", "shell", command="git worktree add -b fix ~/trees/proj/fix")
    assert f"loom allow {outside}/trees/proj/fix --write" in said
    assert git(project, "branch", "--list", "fix") == ""
    loom.call("shell", command="mkdir ~/.tool", background=True)
    said = loom.call("shell_job", action="wait", job="1")
    assert f"loom allow {outside}/.tool --write" in said
    assert "loom allow PATH" in refusal(loom, "command_failed", "shell", command="touch ~/new")


@pytest.mark.parametrize(
    ("output", "path", "is_folder"),
    [
        ("touch: cannot touch '/a b/c': Permission denied", "/a b/c", False),
        ("mkdir: cannot create directory \u2018../c\u2019: Permission denied", "/w/c", True),
        ("rm: cannot remove '/a/c': Permission denied", "/a", False),
        ("/usr/bin/bash: line 1: /a b/c: Permission denied", "/a b/c", False),
        ("PermissionError: [Errno 13] Permission denied: '/a/c'", "/a/c", False),
        ("npm error Error: EACCES: permission denied, mkdir '/a/c'", "/a/c", True),
        ("error: failed to open `/a/c`\n\nCaused by:\n  Permission denied", "/a/c", False),
        ("error: could not lock config file /a/c: Permission denied", "/a/c.lock", False),
        ("touch: cannot touch 'c': Permission denied", "/w/p/c", False),
    ],
)
def test_the_refused_path_is_found_in_what_programs_print(output, path, is_folder):
    assert next(blocked_paths(output, "/w/p")) == (path, is_folder)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("git worktree add -f -b new ../x main && cd ../x", "/w/x"),
        ("git worktree add $HOME/x", None),
        ("cd .. && git worktree add x", None),
        ("git worktree add 'x", None),
    ],
)
def test_a_new_worktree_is_foreseen_only_where_that_is_sure(command, path):
    assert new_worktree(command, "/w/p") == path
