import json
import os
import shutil
import threading

import pytest

from loom.project.settings.places import user_file
from support.command import run_loom
from support.repos import write
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, text_of

MODULE = '''
import os, loom

@loom.tool
def version(fifo: str = "") -> str:
    """Its version and its process."""
    if fifo:
        open(fifo).read()
    return f"%s {os.getpid()}"
'''
ANOTHER = '\n@loom.tool\ndef another() -> str:\n    """Another."""\n    return __file__\n'
CHANGED = "notifications/tools/list_changed"


def names(wire):
    return [tool["name"] for tool in wire.ask("tools/list")["result"]["tools"]]


def warnings(wire):
    return " ".join(json.loads(wire.call("server_info"))["warnings"])


def save_by_rename(path, text):
    path.with_suffix(".new").write_text(text)
    os.replace(path.with_suffix(".new"), path)


@pytest.fixture
def trusted(project):
    write(project, {".loom.toml": '[tools]\nmodules = ["tools.py"]\n', "tools.py": MODULE % 1})
    assert run_loom(project, "trust", "--yes").returncode == 0
    return project


@pytest.mark.long_after_first
@pytest.mark.parametrize("revision", [OLD, NEW])
def test_editing_a_module_changes_the_list_with_no_failed_call(trusted, tmp_path, revision):
    os.mkfifo(fifo := tmp_path / "fifo")
    with Wire(trusted, revision=revision) as wire:
        if revision == NEW:
            wire.send("subscriptions/listen", notifications={"toolsListChanged": True})
        shell = wire.call("shell", command="echo $PPID")
        in_flight = wire.begin("version", fifo=str(fifo))
        with open(fifo, "w"):
            threading.Thread(
                target=save_by_rename, args=(trusted / "tools.py", MODULE % 2 + ANOTHER)
            ).start()
            until(lambda: wire.call("version").startswith("2"))
            wire.expect(lambda message: message.get("method") == CHANGED)
            assert "another" in names(wire)
        version, pid = text_of(wire.answer(in_flight)).split()
        assert version == "1"
        all_end([int(pid)])
        assert wire.call("another") == str(trusted / "tools.py")
        assert wire.call("shell", command="echo $PPID") == shell


def test_a_broken_save_keeps_the_last_good_version_even_for_a_new_process(trusted):
    with Wire(trusted) as wire:
        assert "version" in names(wire)
        write(trusted, {"tools.py": "import loom\nnope()\n"})
        until(lambda: "line 2: NameError" in warnings(wire))
        write(trusted, {".loom.toml": "[tools"})
        until(lambda: "is not valid TOML" in warnings(wire))
        assert wire.call("version").startswith("1")
        write(trusted, {".loom.toml": '[tools]\nmodules = ["tools.py"]\n', "tools.py": MODULE % 3})
        until(lambda: not warnings(wire))
        assert wire.call("version").startswith("3")
        until(lambda: "is not valid TOML" in wire.stderr())


@pytest.mark.long
def test_a_module_that_hangs_holds_up_nothing_and_is_published_when_ready(trusted, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with Wire(trusted) as wire:
        write(trusted, {"tools.py": f"open({str(fifo)!r}).read()\n" + MODULE % 2})
        with open(fifo, "w"):
            write(trusted, {".loom.local.toml": '[tools]\ndisabled = ["git", "shel"]'})
            until(lambda: "git" not in names(wire))
            assert "still being imported" in warnings(wire) and "'shell'?" in warnings(wire)
            assert wire.call("version").startswith("1")
        until(lambda: "still being imported" not in warnings(wire))


def test_a_revocation_counts_while_a_file_is_broken(trusted):
    with Wire(trusted) as wire:
        write(trusted, {".loom.toml": "[tools"})
        until(lambda: "is not valid TOML" in warnings(wire))
        run_loom(trusted, "trust", "--revoke")
        until(lambda: "version" not in names(wire))


@pytest.mark.long
def test_a_folder_that_is_replaced_is_still_watched(project):
    write(project, {".loom.toml": '[tools]\nmodules = ["t/m.py"]\n', "t/m.py": MODULE % 0})
    run_loom(project, "trust", "--yes")
    with Wire(project) as wire:
        for number in "1234":
            if number == "3":
                shutil.rmtree(project / "t")
            write(project, {"t/m.py": MODULE % number})
            until(lambda number=number: wire.call("version").startswith(number))


def test_guards_tighten_but_never_loosen_and_only_touched_tools_restart(project):
    def reader():
        tools = json.loads(wire.call("server_info"))["tree"]["children"][0]["children"]
        return [w["pid"] for tool in tools if tool["id"] == "file_read" for w in tool["children"]]

    write(project, {"a": "text"})
    with Wire(project) as wire:
        assert wire.call("file_read", path="a") == "text"
        before = reader()
        text = '[shell]\ntimeout_ms = 50\n[tools]\ndisabled = ["git"]'
        write(user_file().parent, {user_file().name: text})
        until(lambda: "git" not in names(wire))
        wire.refused("timeout", "shell", command="sleep 9")
        assert reader() == before

        write(project, {".loom.toml": '[mcp]\nread_only = true\n[workspace]\ndeny = ["a"]'})
        until(lambda: "shell" not in names(wire))
        (project / ".loom.toml").unlink()
        until(lambda: "mcp.read_only, workspace.deny" in warnings(wire))
        wire.refused("denied", "file_read", path="a")
        wire.refused("read_only", "shell", command="true")


def test_a_module_runs_only_once_trusted_and_never_in_the_server(project):
    mark = "import os\nopen('importers', 'a').write(f'{os.getpid()} ')\n"
    write(project, {".loom.toml": '[tools]\nmodules = ["m.py"]\n', "m.py": mark + MODULE % 1})
    with Wire(project, revision=OLD) as wire:
        assert "loom trust" in json.dumps(wire.hello) and "loom trust" in warnings(wire)
        assert "version" not in names(wire) and not (project / "importers").exists()
        run_loom(project, "trust", "--yes")
        until(lambda: "version" in names(wire))
        wire.call("version")
        assert str(wire.process.pid) not in (project / "importers").read_text().split()
        write(project, {".loom.toml": '[tools]\nmodules = ["m.py", "n.py"]\n'})
        until(lambda: "version" not in names(wire))


@pytest.mark.long
def test_a_name_that_is_not_utf8_does_not_crash_the_watcher(trusted):
    with Wire(trusted) as wire:
        for number in 2, 3:  # The first save shows that the watch is in place.
            write(trusted, {os.fsdecode(b"caf\xe9%d" % number): "", "tools.py": MODULE % number})
            until(lambda number=number: wire.call("version").startswith(str(number)))
        assert "crashed" not in wire.stderr()


def test_a_modules_tool_may_be_structured(trusted):
    marked = (
        '@loom.tool(structured=True, description="Count.")\ndef count() -> int:\n    return 2\n'
    )
    (trusted / "tools.py").write_text(f"import loom\n{marked}")
    with Wire(trusted) as wire:
        until(lambda: "count" in names(wire), 30)
        listed = {each["name"]: each for each in wire.ask("tools/list")["result"]["tools"]}
        assert listed["count"]["description"] == "Count."
        assert listed["count"]["outputSchema"]["properties"] == {"result": {"type": "integer"}}
        assert wire.answer(wire.begin("count"))["result"]["structuredContent"] == {"result": 2}
