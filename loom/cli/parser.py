"""The list of subcommands, and the parts that their parsers share."""

from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from loom.version import __version__

COMMANDS = {
    "install": "add Loom to an editor's config",
    "uninstall": "remove Loom's entries and hooks from every editor, and its state",
    "doctor": "check the set-up, and say how to repair it",
    "init": "write a commented .loom.toml",
    "trust": "approve the project's settings that run code",
    "allow": "let tools reach dependencies, worktrees or a path outside the project",
    "mcp": "serve the tools to an MCP client",
    "hook": "act on one event of an editor, which runs this itself",
    "status": "show the running servers and their trees",
    "log": "show what was done in the project, and how it ended",
    "dashboard": "show the activity in a browser, with undo and rewind",
    "tools": "list the tools",
    "call": "make one tool call",
    "undo": "undo, redo or list changes to the project's files",
    "rewind": "put the files back as they were, whatever changed them",
    "checkpoint": "mark this moment, to rewind to",
    "history": "say what the history covers, or clear it",
    "decisions": "read, draw, export and import the decision graph",
    "servers": "add, import and test the other MCP servers that Loom supervises",
    "completion": "print a shell's completion script",
}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def build_parser(wanted: Sequence[str]) -> ArgumentParser:
    """A parser that knows the options of the `wanted` subcommands."""
    parser = Parser(prog="loom", description="Coding tools for an assistant, supervised.")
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


def add_project(
    parser: ArgumentParser, help: str = "the project root (default: found)", **options: Any
) -> None:
    parser.add_argument("--project", metavar="DIR", help=help, **options)
