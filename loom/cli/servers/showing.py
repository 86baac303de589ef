"""`list` and `get`. They start nothing, and show settings as written, not as expanded."""

import json
import shlex
import sys
from argparse import Namespace

from loom.cli.servers.known import Entry, Known
from loom.cli.servers.secrets import masked
from loom.services.gateway.expand import problem


def list_servers(options: Namespace, known: Known) -> int:
    rows = [_described(known, name, options.scope) for name in known.names(options.scope)]
    if options.json:
        print(json.dumps(rows, indent=2))
        return 0
    cells = [(row["name"], "+".join(row["scopes"]), target(row), row["state"]) for row in rows]
    widths = [max((len(row[column]) for row in cells), default=0) for column in (0, 1)]
    for name, scopes, reached, state in cells:
        note = f"  ({state})" * (state != "enabled")
        say(f"{name:{widths[0]}}  {scopes:{widths[1]}}  {reached}{note}")
    if not rows:
        say("There are no servers. Add one with `loom servers add` or `loom servers import`.")
    return 0


def get(options: Namespace, known: Known) -> int:
    described = _described(known, options.name, options.scope)
    if options.json:
        print(json.dumps(described, indent=2))
        return 0
    for key, value in described.items():
        say(f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}")
    return 0


def target(entry: Entry) -> str:
    """Its URL or command line, masked."""
    shown = masked(entry)
    words = [shown["command"], *shown.get("args", [])] if shown.get("command") else []
    return shown.get("url") or shlex.join(words) or "-"


def say(line: str) -> None:
    print(_harmless(line))


def warn(line: str) -> None:
    print(f"loom: {_harmless(line)}", file=sys.stderr)


def _harmless(line: str) -> str:
    """Text from a repository or a server must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)


def _described(known: Known, name: str, scope: str | None) -> Entry:
    scopes = known.holders(name, scope)
    if scope or known.untrusted(name, scope):
        entry = {key: value for each in scopes for key, value in known.entries(each)[name].items()}
    else:
        entry = known.in_force[name].model_dump(exclude_defaults=True)
    files = [str(known.file(each)) for each in scopes]
    return {**masked(entry), "scopes": scopes, "files": files, "state": _state(known, name, scope)}


def _state(known: Known, name: str, scope: str | None) -> str:
    if known.untrusted(name, scope):
        return "waits for `loom trust`"
    if not (server := known.in_force[name]).enabled:
        return "disabled"
    if why := problem(server, known.root):
        return f"disabled: {why}"
    if not known.loaded.trusted and known.holders(name, scope) != ["user"]:
        return "enabled, but the project's changes wait for `loom trust`"
    return "enabled"
