"""`loom call`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from loom.cli.common import add_server_options, server_from
from loom.cli.progress import working
from loom.errors import SettingsError


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A list or an object is JSON, and a dot reaches inside one: args.count=1. Each call has a "
        "server of its own, so a job or a claim ends with it. A tool's error goes to standard "
        "error, with exit code 1."
    )
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument("pairs", metavar="key=value", nargs="*", help="an argument")
    parser.add_argument("--json", metavar="OBJECT", help="the arguments as JSON; - reads stdin")
    add_server_options(parser)


def run(options: Namespace) -> int:
    from loom.cli.logs import start_logging
    from loom.dispatch.call import Call

    start_logging("warning")
    call = Call(options.tool, _arguments(options), client="loom call")
    with working(options.tool) as say, server_from(options).start() as running:
        call.on_progress = lambda done, total, message: say(
            message or f"{done:g} of {total or '?'}"
        )
        result = running.supervisor.dispatcher.perform(call)
    text = result.render()
    ending = "" if text.endswith("\n") or not text else "\n"
    print(text, end=ending, file=sys.stderr if result.error else sys.stdout)
    for left in result.facts.keys() & {"claim", "job"}:
        print(
            f"loom: the {left} ended with this command. Only `loom mcp` keeps one.", file=sys.stderr
        )
    return 1 if result.error else 0


def _arguments(options: Namespace) -> dict[str, Any]:
    try:
        arguments = json.loads(
            sys.stdin.buffer.read() if options.json == "-" else options.json or "{}"
        )
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"--json is not valid JSON: {error}.") from error
    if not isinstance(arguments, dict):
        raise SettingsError('--json must be an object, such as \'{"path": "README.md"}\'.')
    for pair in options.pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise SettingsError(f"{pair!r} has no name. Write key=value, such as path={pair}.")
        outer, dot, inner = key.partition(".")
        if dot and isinstance(arguments.setdefault(outer, {}), dict):
            arguments[outer][inner] = value
        else:
            arguments[key] = value
    return arguments
