"""The `loom` command, typed."""

import json
import os
import subprocess
import tomllib
from importlib.metadata import version

import pytest

from support.command import LOOM, run_loom
from support.repos import write


def complaint(done):
    """The one line of a command that was refused."""
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    [line] = done.stderr.splitlines()
    return line


def test_version_is_the_distributions(project):
    assert run_loom(project, "--version").stdout == f"loom {version('loom-mcp-server')}\n"


def test_alone_it_lists_its_commands(project):
    done = run_loom(project)
    assert done.returncode == 0
    assert {"mcp", "call", "tools", "init"} <= set(done.stdout.split())


def test_call_prints_the_result_with_flags_among_its_pairs(project, home):
    write(project, {"a=b": "é\n2\n"})
    done = run_loom(home, "call", "file_read", "--project", project, "path=a=b", "offset=1")
    assert (done.returncode, done.stdout, done.stderr) == (0, "é\n2\n", "")


def test_call_takes_json_from_its_input_and_pairs_win(project):
    given = json.dumps({"path": "a", "content": "one\ntwo\n"})
    assert run_loom(project, "call", "file_write", "--json", "-", "path=b", input=given).stdout
    assert {path.name: path.read_text() for path in project.iterdir()} == {"b": "one\ntwo\n"}


def test_call_prints_what_the_terminals_encoding_cannot(project):
    write(project, {"a": "é\n"})
    done = run_loom(project, "call", "file_read", "path=a", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout) == (0, "\\xe9\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["file_read", "--json", '{"path": "a"}'], "error[not_found]: "),
        (["file_raed"], "file_read"),
        (["file_write", "path=a", "content=", "--read-only"], "error[read_only]: "),
    ],
)
def test_a_failed_call_exits_1(project, arguments, said):
    done = run_loom(project, "call", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr


def test_tools_lists_each_with_its_arguments(project):
    assert "\nfile_write(path*, content*, force, " in run_loom(project, "tools").stdout


def test_tools_gives_json_and_obeys_the_settings(project):
    write(project, {".loom.toml": '[tools]\ndisabled = ["file_search"]\n'})
    done = run_loom(project, "tools", "--json", "--read-only", "--surface", "core")
    names = {tool["name"] for tool in json.loads(done.stdout)}
    assert "file_read" in names
    assert not names & {"file_search", "file_write", "shell"}


def test_a_reader_that_has_left_causes_no_traceback(project):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as output:
        done = subprocess.run([LOOM, "tools"], cwd=project, stdout=output, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_output_that_cannot_be_written_exits_1_with_one_message(project):
    with open(os.devnull) as read_only:
        done = subprocess.run(
            [LOOM, "tools"], cwd=project, stdout=read_only, stderr=subprocess.PIPE
        )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def test_init_writes_valid_settings_and_never_overwrites(repo):
    (repo / "below").mkdir()
    assert run_loom(repo / "below", "init").returncode == 0
    settings = repo / ".loom.toml"
    assert tomllib.loads(settings.read_text())["mcp"] == {"server_enabled": True}

    lines = settings.read_text().splitlines(keepends=True)
    examples_on = "".join(line.removeprefix("# ") if " = " in line else line for line in lines)
    settings.write_text(examples_on)
    done = run_loom(repo, "tools")
    assert done.returncode == 0 and "loom trust" in done.stderr and done.stderr.count("\n") == 1
    assert "exists" in run_loom(repo, "init").stdout
    assert settings.read_text() == examples_on


def test_init_does_not_adopt_the_home_folder(home):
    assert "--project" in complaint(run_loom(home, "init"))
    assert not (home / ".loom.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("serve", "serve"),
        ("--loud", "--loud"),
        ("-v mcp", "-v"),
        ("mcp --loud", "`loom mcp --help`"),
        ("mcp --surface all", "core"),
        ("mcp --project nowhere", "nowhere"),
        ("call", "TOOL"),
        ("call file_read README.md", "key=value"),
        ("call file_read --json {", "--json"),
        ("call file_read --json []", "object"),
    ],
)
def test_a_bad_flag_exits_2_with_one_message(project, arguments, named):
    assert named in complaint(run_loom(project, *arguments.split()))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("[mcp]\nserver_enabled = false", ["server_enabled = true"]),
        ("[mcp]\ntransport = 'htp'", ["transport", "http"]),
        ("[mcp]\nsurfase = 'core'", [".loom.toml", "surfase", "surface"]),
        ("[shell]\ntimeout_ms = 'soon'", [".loom.toml", "timeout_ms"]),
        ("[mcp", [".loom.toml", "TOML"]),
    ],
)
def test_settings_that_forbid_a_start_exit_2_with_one_message(project, settings, named):
    write(project, {".loom.toml": settings})
    said = complaint(run_loom(project, "mcp"))
    assert all(word in said for word in named), said


def test_a_bad_variable_exits_2_with_one_message(project):
    assert "LOOM_MCP_SURFACE" in complaint(run_loom(project, "mcp", env={"LOOM_MCP_SURFACE": "x"}))
