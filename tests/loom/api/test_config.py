"""`Server(config=...)`, and pools in scripts and in modules."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from loom import Context, Server, tool
from loom.project.settings.places import user_file
from support import pool_tools
from support.calls import refused
from support.waiting import until
from support.wire import OLD, Wire

pytestmark = pytest.mark.slow

SCRIPT = """
import argparse, dataclasses, enum, logging, os, pathlib
import psutil, pydantic
from loom import Context, Server, ToolError, tool

class Mode(enum.Enum):
    TEST = 1

@dataclasses.dataclass(frozen=True)
class Paths:
    database: pathlib.Path
    mode: Mode

class Login(pydantic.BaseModel):
    password: pydantic.SecretStr

class Refusal(Exception):
    pass

def connect(config):
    yield config["paths"]

@tool(setup=connect)
def check(ctx: Context, crash: bool = False) -> None:
    assert not crash
    assert ctx.state == Paths(pathlib.Path("/test.db"), Mode.TEST)
    assert ctx.config["flags"] == argparse.Namespace(sizes=(1, 2), name="caf\\xe9")
    assert type(ctx.config["login"]) is Login
    secret = ctx.config["login"].password.get_secret_value()
    for process in psutil.Process(), psutil.Process().parent():
        assert secret not in str([process.cmdline(), process.environ()])
    raise Refusal(len(secret))

if __name__ == "__main__":
    logging.basicConfig(level="DEBUG")
    config = {
        "paths": Paths(pathlib.Path("/test.db"), Mode.TEST),
        "flags": argparse.Namespace(sizes=(1, 2), name="caf\\xe9"),
        "login": Login(password=input()),
    }
    with Server(tools=[check], config=config, errors=Refusal).start() as running:
        for crash in False, True:
            try:
                running.call("check", crash=crash)
            except ToolError as error:
                print(error.message.splitlines()[0])

    class Late(Exception):
        pass

    for options in {"config": {"late": Late()}}, {"errors": Late}:
        try:
            Server(tools=[check], **options).start()
        except TypeError as error:
            print(error)
"""

MODULE = """
from loom import Context, ToolPool, tool

STARTS = []

class Refusal(Exception):
    pass

def connect():
    STARTS.append(1)
    yield []

pool = ToolPool("notes", setup=connect)

@tool(pool=pool, errors=(Refusal,))
def add(ctx: Context, note: str) -> list:
    if note in ctx.state:
        raise Refusal(note)
    ctx.state.append(note)
    return ctx.call("show")

@tool(pool=pool)
def show(ctx: Context) -> list:
    return [%d, *STARTS, *ctx.state]
"""


def test_a_config_made_under_main_arrives_as_it_was_or_is_refused_at_start(project):
    (project / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    ran = subprocess.run(command, cwd=project, input="hunter2", text=True, capture_output=True)
    answered, crashed, config, errors = ran.stdout.splitlines() or pytest.fail(ran.stderr)
    assert (answered, crashed) == ("Refusal: 7", "check crashed: AssertionError:")
    assert config.startswith("config['late'] cannot reach a worker process: Late is defined under")
    assert errors.startswith("errors= cannot reach the worker of check: Late is defined under")
    assert "is replaced" in ran.stderr and "hunter2" not in ran.stderr


def test_a_config_that_cannot_be_pickled_is_refused_unless_only_threads_need_it(project):
    config = {"size": 1, "lock": threading.Lock()}
    with pytest.raises(TypeError, match=r"config\['lock'\] cannot reach .* '_thread.lock'"):
        Server(tools=[pool_tools.state], config=config, project=project).start()

    def keep(limit=3):
        yield limit

    @tool(isolation="thread", setup=keep)
    def same(ctx: Context) -> list:
        return [ctx.config is config, ctx.state]

    with Server(tools=[same], config=config, project=project).start() as running:
        assert running.call("same") == [True, 3]


def test_a_modules_pool_lasts_through_a_reload_until_the_module_changes(project):
    (module := project / "notes.py").write_text(MODULE % 0)
    user_file().parent.mkdir(parents=True)
    user_file().write_text(f"[tools]\nmodules = [{json.dumps(str(module))}]\n")
    with Server(project=project).start() as running:
        reloader, pools = running.supervisor.reloader, running.supervisor.dispatcher.pools
        assert running.call("add", note="a") == [0, 1, "a"]
        assert refused(running, "invalid_input", "add", note="a") == "Refusal: a"
        reloader.reload()
        assert running.call("show") == [0, 1, "a"]
        module.write_text(MODULE % 5)
        until(lambda: reloader.reload() or running.call("show") == [5, 1])
        assert running.call("add", note="b") == [5, 1, "b"]
        until(lambda: not pools.retire())
        ids = [each["id"] for each in running.tree()["children"][0]["children"]]
        assert ids.count("pool:notes.py:notes") == 1


def test_the_lifespan_example_keeps_one_connection_and_closes_it(project):
    example = Path(__file__).parents[3] / "examples/lifespan.py"
    with Wire(project, [sys.executable, example, "test.db"], OLD) as wire:
        until((project / "test.db").exists)
        for sql in "pragma journal_mode=wal", "create table t (x)", "insert into t values (1)":
            wire.call("query", sql=sql)
        for _ in range(5):
            assert "no such table" in wire.refused("invalid_input", "query", sql="select * from u")
        assert (wire.call("query", sql="select * from t"), wire.call("changes")) == ("[[1]]", "1")
        assert (project / "test.db-wal").exists()
        wire.process.stdin.close()
        assert wire.process.wait(30) == 0
    assert not (project / "test.db-wal").exists()  # SQLite removes it when the connection closes.
