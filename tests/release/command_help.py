"""The commands and flags that the installed `loom` gives in its help, and what it has lost."""

import io
import os
import re
import runpy
import sys
from contextlib import redirect_stdout, suppress
from unittest.mock import patch

from support.command import LOOM


def help_of(command):
    """The installed script runs in this process, because a Python for each command takes long."""
    with (
        patch.object(sys, "argv", [*command.split(), "--help"]),
        patch.dict(os.environ, COLUMNS="1000", NO_COLOR="1"),
        redirect_stdout(io.StringIO()) as output,
        suppress(SystemExit),
    ):
        script = runpy.run_path(LOOM)
        script["main"]()
    return output.getvalue()


def describe(command="loom"):
    """This command and all those under it.

    A flag is a "switch", or takes a "value" or one of a list of choices, or does "either".
    """
    text = help_of(command)
    flags = {}
    for entry in re.findall(r"(?m)^  (-\S.*?)(?:  |$)", text):
        spellings = entry.split(", ")
        value = spellings[-1].partition(" ")[2]
        takes = "either" if value.startswith("[") else _choices(value) or "value"
        for spelling in spellings:
            flags[spelling.split()[0]] = takes if value else "switch"
    section = text.partition("positional arguments:\n")[2].partition("\n\n")[0]
    positionals = re.findall(r"(?m)^  (\S+)", section)
    usage = text.partition("\n")[0].removeprefix(f"usage: {command}")
    while (shorter := re.sub(r"\[[^][]*\]|\.\.\.", "", usage)) != usage:
        usage = shorter
    below = re.findall(r"(?m)^    ([a-z][\w-]*)", section)
    found = {
        command: {
            "required words": 0 if below else len(usage.split()),
            "positionals": [_choices(each) or "value" for each in positionals],
            "flags": flags,
        }
    }
    for name in below:
        found |= describe(f"{command} {name}")
    return found


def _choices(metavar):
    return metavar[1:-1].split(",") if metavar.startswith("{") else None


def losses(released, current):
    for command, old in released.items():
        if (new := current.get(command)) is None:
            yield f"{command} is gone"
            continue
        if new["required words"] > old["required words"]:
            yield f"{command} requires more arguments"
        before, after = (dict(enumerate(c["positionals"])) | c["flags"] for c in (old, new))
        for name, takes in before.items():
            if name not in after:
                yield f"{command}: argument {name} is gone"
            elif not _still_takes(takes, after[name]):
                yield f"{command}: argument {name} took {takes}, and takes {after[name]}"


def _still_takes(old, new):
    if new == "either":
        return True
    if isinstance(old, list):
        return new == "value" or (isinstance(new, list) and set(old) <= set(new))
    return old == new
