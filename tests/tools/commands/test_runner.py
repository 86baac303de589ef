import os
import time

import pytest

from loom_tools import Context, ToolSettings, Workspace
from loom_tools.commands.output import Output
from loom_tools.commands.runner import Runner


class Host:
    """Answers each report of progress by making a file, which a command can wait for."""

    def __init__(self, folder):
        self.folder = folder

    def progress(self, progress, total, message):
        (self.folder / "reported").write_text(message)

    def environment(self):
        return dict(os.environ)

    def end_descendants(self):
        return 0


@pytest.fixture
def ctx(project, tmp_path):
    return Context(
        workspace=Workspace(str(project), state=str(tmp_path), scratch=str(tmp_path / "missing")),
        settings=ToolSettings(),
        host=Host(project),
        deadline=time.monotonic() + 60,
        client="test",
        state=None,
    )


def run(ctx, script):
    output = Output(ctx)
    done = Runner(ctx, 30).run(["sh", "-c", script], cwd=ctx.workspace.root, stdout=output.write)
    return done.code, output.finish()


def test_a_long_command_reports_progress(ctx):
    code, text = run(ctx, "until [ -s reported ]; do sleep 0.05; done; cat reported")
    assert code == 0 and text.startswith("running for ")


def test_the_exit_is_seen_on_a_system_without_pidfd(ctx, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert run(ctx, "echo hi; exec >&- 2>&-; sleep 0.05; exit 3") == (3, "hi\n")


def test_output_that_cannot_be_kept_is_still_shown(ctx):
    code, text = run(ctx, "seq 50000")
    assert code == 0 and text.startswith("1\n") and text.endswith("\n50000\n")
    assert ctx.notes[0].endswith("bytes dropped at [...]")


def test_a_call_with_little_time_left_still_gives_the_output_so_far(ctx, monkeypatch):
    monkeypatch.setattr(ctx, "time_left", lambda: 1.0)
    assert run(ctx, "echo hi; sleep 5") == (None, "hi\n")
