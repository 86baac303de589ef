"""The options that choose a project and its tools."""

from argparse import ArgumentParser, Namespace
from typing import Any

from loom.api.server import Server
from loom.cli.parser import add_project


def add_server_options(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument(
        "--surface", choices=("core", "full", "companion"), help="which tools to offer"
    )
    parser.add_argument("--read-only", action="store_true", help="offer no tool that writes")


def server_from(options: Namespace) -> Server:
    flags: dict[str, Any] = {"mcp.surface": options.surface, "mcp.read_only": options.read_only}
    chosen = {key: value for key, value in flags.items() if value}
    return Server(project=options.project, settings=chosen)
