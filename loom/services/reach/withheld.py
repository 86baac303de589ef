"""Telling a command's caller that a secret of the login shell was kept from it."""

import re

from loom.dispatch.call import Call
from loom.dispatch.service import Service
from loom.project.project import Project
from loom_tools import Result

_NO_AGENT = r"Permission denied \([\w,-]*publickey|(?:authentication|signing) agent|SSH_AUTH_SOCK"
_NO_CREDENTIALS = (
    r"(?i)\bE?40[13]\b.*(?:unauthorized|forbidden)|\bE40[13]\b|ENEEDAUTH|unauthorized"
    r"|authentication (?:failed|required)|not (?:logged in|authenticated)|auth login"
    r"|(?:no|missing|invalid|bad|locate) (?:credentials|api.?key|token)"
)
_MOST_NAMED = 6


class Withheld(Service):
    """It gives only names, and only where the command or its failure points to them."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def after_call(self, call: Call, result: Result) -> Result:
        if not call.origin.startswith("loom_tools.shell."):
            return result
        if not (withheld := self._project.withheld()):
            return result
        command = str(call.arguments.get("command", ""))
        failure = result.text if _has_failed(result) else ""
        read = re.findall(r"\$\{?(\w+)", command)
        meant = {*read, *re.findall(r"\w+", failure)} - set(re.findall(r"(\w+)=", command))
        if re.search(_NO_AGENT, failure):
            meant.add("SSH_AUTH_SOCK")
        names = [name for name in withheld if name in meant]
        if not names and re.search(_NO_CREDENTIALS, failure):
            names = [name for name in withheld if name != "SSH_AUTH_SOCK"]
        if not names:
            return result
        listed = ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")
        note = (
            f"commands do not get the login shell's {listed}, since it may be a secret; the user "
            "can pass it in [shell] env, or in the editor's entry for Loom"
        )
        return result._replace(notes=[note, *result.notes])


def _has_failed(result: Result) -> bool:
    """A job's failure, and that of a pipeline's earlier stage, are told in a note."""
    return bool(result.error) or any(re.search(r"exit code [1-9]", note) for note in result.notes)
