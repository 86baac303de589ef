"""What the trial of a sandbox found, kept in the server, and when a result tells of it."""

from collections import deque

from loom_tools import Result


class Verdict:
    """Any thread may use it. Workers that start together may each make the trial."""

    def __init__(self) -> None:
        self.faults: list[str] | None = None
        """None until the trial has been made."""
        self._first_telling = deque([True])

    def noted(self, result: Result) -> Result:
        """The first result tells of the faults, and so does each of a command that failed."""
        if not self.faults:
            return result
        try:
            self._first_telling.pop()
        except IndexError:
            if result.error != "command_failed":
                return result
        return result._replace(notes=[*result.notes, *self.faults])
