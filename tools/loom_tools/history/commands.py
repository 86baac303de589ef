"""The commands that are running in a project, in any server, and whose a change therefore is.

A change goes to the command that was running, even if its server was killed. It goes to `job` if it
is found as a job ends, to `job or outside` while one runs, and otherwise to `outside`.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from loom_tools.history.database import Database
from loom_tools.system.locks import is_locked


class Command(NamedTuple):
    token: str
    tool: str
    label: str
    is_job: bool = False
    server: str = ""
    """The scratch folder of its server, which that server keeps locked."""
    since: int = 0
    """The number of the latest change before it began."""


OUTSIDE = Command("", "outside", "")
PROMPT = "prompt"
"""The tool of a checkpoint that marks a user's prompt."""


class Commands:
    """The table as one catch-up finds it."""

    def __init__(self, database: Database, server: str, running: Sequence[Any]) -> None:
        """`running` are the commands that this server is running now, as JSON data."""
        own = [Command(*each) for each in running]
        self._database, self._server, self._own = database, server, own
        jobs = [(command.token,) for command in own if command.is_job]  # It may have become one.
        database.execute_many("UPDATE running SET is_job = 1 WHERE token = ? AND NOT is_job", jobs)
        rows = database.execute("SELECT * FROM running ORDER BY is_job, since")
        self.known = {row[0]: Command(*row) for row in rows}
        tokens = {command.token for command in own}
        self._ended = [
            each
            for each in self.known.values()
            if (each.token not in tokens if each.server == server else not _lives(each.server))
        ]

    def any_in_foreground(self) -> bool:
        return any(not (each.is_job or each in self._ended) for each in self.known.values())

    def author(self) -> Command:
        """Who made what has changed, if no command has just said that it ended.

        One whose server was killed comes first. Beside a job, a person may be editing too.
        """
        command = next(iter([*self._ended, *self.known.values()]), OUTSIDE)
        if command.is_job and command not in self._ended:
            return command._replace(tool="job or outside")
        return command

    def find(self, command: Command) -> Command:
        """One that has just ended. A catch-up whose answer was lost may have seen to it already."""
        if known := self.known.get(command.token):
            return known._replace(is_job=command.is_job)  # It may have been taken for a job.
        query = "SELECT min(number) FROM changes WHERE command = ?"
        first = self._database.one(query, command.token) or latest_number(self._database) + 1
        return command._replace(server=self._server, since=first - 1)

    def update(self) -> None:
        """Forget those that have ended, and note this server's new ones."""
        database = self._database
        database.execute_many("DELETE FROM running WHERE token = ?", [e[:1] for e in self._ended])
        for command in self._own:
            if command.token not in self.known:
                row = command._replace(server=self._server, since=latest_number(database))
                database.execute("INSERT INTO running VALUES (?, ?, ?, ?, ?, ?)", row)


def latest_number(database: Database) -> int:
    return int(database.one("SELECT max(number) FROM changes") or 0)


def _lives(server: str) -> bool:
    with suppress(OSError):
        return is_locked(server)
    return False
