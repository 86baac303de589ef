"""`loom mcp`."""

import gc
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module

from loom.cli.common import add_server_options, server_from
from loom.errors import SettingsError

_AT_A_TERMINAL = """\
loom: waiting for an MCP client on standard input. Ctrl-C stops it.
An editor starts this command itself. Put this in its MCP config:
  %s
To try a tool here: loom call directory_list"""


def configure(parser: ArgumentParser) -> None:
    add_server_options(parser)
    parser.add_argument("--log", metavar="FILE", help="append one JSON line for each call")
    levels = ("debug", "info", "warning", "error")
    parser.add_argument("--log-level", choices=levels, default="warning", type=str.lower)
    parser.add_argument(
        "-v", action="store_const", const="info", dest="log_level", help="log each call on stderr"
    )


def run(options: Namespace) -> int:
    # Start-up makes many objects that all stay, so collecting among them is wasted time.
    gc.disable()
    from loom.cli.logs import start_logging
    from loom.runtime import Runtime
    from loom.serve import serve
    from loom.transports import Stdio
    from loom.tree import Tree

    start_logging(options.log_level)
    runtime = Runtime(server_from(options))
    if runtime.settings.mcp.server_enabled is False:
        raise SettingsError(
            "The server is switched off. Set `server_enabled = true` under [mcp] in .loom.toml."
        )
    if runtime.settings.mcp.transport != "stdio":
        raise SettingsError(
            'This version serves stdio only. Set `transport = "stdio"` under [mcp].'
        )
    if os.isatty(0):
        print(_AT_A_TERMINAL % _editor_config(), file=sys.stderr)
    import_module("loom.transports.stdio")
    gc.freeze()
    gc.enable()
    transport = Stdio()
    serve(Tree(runtime, transport), transport, options.log)
    return 0


def _editor_config() -> str:
    program = os.path.abspath(sys.argv[0])
    command, *before = [sys.executable, "-Pm", "loom"] if program.endswith(".py") else [program]
    return json.dumps({"mcpServers": {"loom": {"command": command, "args": [*before, "mcp"]}}})
