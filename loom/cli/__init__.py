"""The `loom` command. Each subcommand is a module with `configure(parser)` and `run(options)`.

Only the one that is asked for is imported: an editor is waiting for `loom mcp`.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from loom.errors import SettingsError
from loom.version import __version__

COMMANDS = {
    "install": "add Loom to an editor's config",
    "doctor": "check the set-up, and say how to repair it",
    "init": "write a commented .loom.toml",
    "trust": "approve the project's settings that run code",
    "mcp": "serve the tools to an MCP client",
    "status": "show the running servers and their trees",
    "dashboard": "show servers, changes and decisions in a browser",
    "tools": "list the tools",
    "call": "make one tool call",
    "undo": "undo, redo or list the writes of the file tools",
    "decisions": "read, draw, export and import the decision graph",
    "servers": "add, import and test the other MCP servers that Loom supervises",
    "completion": "print a shell's completion script",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def build_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """A parser that knows the options of the `wanted` subcommands."""
    parser = _Parser(prog="loom", description="Coding tools for an assistant, supervised.")
    parser.add_argument("--version", action="version", version=f"loom {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        if name in wanted:
            module = import_module(f"loom.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run, parser=command)
    return parser


def _prepare_streams() -> None:
    # In this order, so that each closed stream gets its own descriptor back, and no file does.
    for name in "stdin", "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(arguments: Sequence[str] | None = None) -> int:
    _prepare_streams()
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = build_parser(arguments[:1])
    options, rest = parser.parse_known_args(arguments)
    # argparse takes a list of positionals only up to the first option.
    if hasattr(options, "pairs") and not any(word.startswith("-") for word in rest):
        options.pairs += rest
    elif rest:
        getattr(options, "parser", parser).error(f"unknown argument {rest[0]}")
    if not options.command:
        parser.print_help()
        return 0
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except SettingsError as error:
        print(f"loom: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit could fail again.
        if isinstance(error, BrokenPipeError):  # As in `loom tools | head -1`.
            return 141
        print(f"loom: {error}", file=sys.stderr)
        return 1
    return code
