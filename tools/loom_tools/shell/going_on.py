"""Letting a command that has not finished go on as a job, where it is already running."""

from loom_tools import Context, ToolError
from loom_tools.api.requests import JOB_OUTPUT
from loom_tools.commands.output import Output


class GoingOn:
    """Takes a command's output: for the call's answer, and later for the job that it has become.

    The server answers the call, and makes this worker's process the job's. So the tool goes on
    running the command, and what it returns is the job's outcome.
    """

    def __init__(self, ctx: Context, command: str, *, was_asked: bool) -> None:
        self.output = Output(ctx, clean=True)
        self.is_job = False
        self._ctx = ctx
        self._fields = {"command": command, "was_asked": was_asked}

    def write(self, chunk: bytes) -> None:
        if self.is_job:
            JOB_OUTPUT.tell(self._ctx.host, chunk.decode("latin-1"))
        else:
            self.output.write(chunk)

    def become_job(self, group: int) -> bool:
        """Whether the server took it. If not, a note says why."""
        ctx = self._ctx
        so_far = {"text": self.output.finish(), "notes": ctx.notes.copy(), "group": group}
        ctx.notes.clear()
        try:
            ctx.host.job("continue", self._fields | so_far)
        except ToolError as refusal:
            ctx.note(f"it could not go on as a job: {refusal.message}")
            return False
        self.is_job = True
        return True
