"""`loom checkpoint`."""

from argparse import ArgumentParser, Namespace

from loom.cli.by_user import show, undo_tool
from loom.cli.parser import add_project


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="what `loom rewind` will call it")
    add_project(parser)


def run(options: Namespace) -> int:
    with undo_tool(options.project) as undo:
        return show(undo(action="checkpoint", name=options.name))
