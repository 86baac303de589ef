"""`loom mcp`."""

import gc
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module
from typing import Any

from loom.cli.common import add_server_options, server_from
from loom.errors import SettingsError
from loom.transports import Http, Stdio, Transport

_AT_A_TERMINAL = """\
loom: waiting for an MCP client on standard input. Ctrl-C stops it.
An editor starts this command itself. Put this in its MCP config:
  %s
To try a tool here: loom call directory_list"""

_HTTP_FLAGS: dict[str, dict[str, Any]] = {
    "--host": {"help": f"the address to listen on (default: {Http.host})"},
    "--port": {"type": int, "help": f"0 takes any free one (default: {Http.port})"},
    "--tokens": {"metavar": "FILE", "help": "named tokens and their limits, in TOML"},
    "--allow-remote": {"action": "store_true", "help": "permit a host other than loopback"},
    "--allow-unauthenticated": {"action": "store_true", "help": "make no token (loopback only)"},
    "--allowed-host": {
        "action": "append",
        "dest": "allowed_hosts",
        "metavar": "NAME",
        "help": "another name by which clients reach this server",
    },
    "--allowed-origin": {
        "action": "append",
        "dest": "allowed_origins",
        "metavar": "ORIGIN",
        "help": "another Origin to accept",
    },
    "--tls-cert": {"metavar": "FILE", "help": "a PEM certificate chain"},
    "--tls-key": {"metavar": "FILE", "help": "its private key"},
    "--json-response": {"action": "store_true", "help": "answer in plain JSON, without progress"},
    "--stateless-http": {"action": "store_true", "dest": "stateless", "help": "keep no sessions"},
    "--rate-limit": {
        "type": float,
        "metavar": "N",
        "help": f"requests a second from one client (default: {Http.rate_limit})",
    },
    "--grace": {
        "type": float,
        "metavar": "SECONDS",
        "help": f"how long calls may go on after a signal (default: {Http.grace})",
    },
}


def configure(parser: ArgumentParser) -> None:
    add_server_options(parser)
    parser.add_argument("--log", metavar="FILE", help="append one JSON line for each call")
    levels = ("debug", "info", "warning", "error")
    parser.add_argument("--log-level", choices=levels, default="warning", type=str.lower)
    parser.add_argument(
        "-v", action="store_const", const="info", dest="log_level", help="log each call on stderr"
    )
    parser.add_argument(
        "--transport", choices=("stdio", "http"), help="default: stdio, or mcp.transport"
    )
    http = parser.add_argument_group("Streamable HTTP", "LOOM_MCP_AUTH_TOKEN sets the token.")
    http.add_argument("--http", action="store_true", help="serve at /mcp, not on stdio")
    fields = {
        flag: http.add_argument(flag, default=None, **how).dest for flag, how in _HTTP_FLAGS.items()
    }
    parser.set_defaults(http_fields=fields)


def run(options: Namespace) -> int:
    from loom.api.server import build_tree
    from loom.app.serve import serve
    from loom.cli.logs import start_logging
    from loom.project.project import Project
    from loom_tools.system.heap import claim_process

    start_logging(options.log_level)
    server = server_from(options)
    project = Project.find(server.project, server.settings)
    if project.settings.mcp.server_enabled is False:
        raise SettingsError(
            "The server is switched off. Set `server_enabled = true` under [mcp] in .loom.toml."
        )
    transport = _transport(options, project.settings.mcp.transport)
    tree = build_tree(server, transport, project, options.log)
    claim_process()
    gc.freeze()
    gc.enable()
    serve(tree, transport)
    return 0


def _transport(options: Namespace, configured: str) -> Transport:
    fields, values = options.http_fields, vars(options)
    given = [flag for flag, field in fields.items() if values[field] is not None]
    if options.http and options.transport == "stdio":
        raise SettingsError("--http and --transport stdio disagree. Drop one.")
    if options.http or (options.transport or configured) == "http":
        import_module("loom.transports.http.actor")
        return Http(**{fields[flag]: values[fields[flag]] for flag in given})
    if given:
        raise SettingsError(f"{given[0]} is for HTTP. Add --http.")
    if os.isatty(0):
        from loom.cli.install.launcher import personal

        command, *args = *personal(), "mcp"
        config = {"mcpServers": {"loom": {"command": command, "args": args}}}
        print(_AT_A_TERMINAL % json.dumps(config), file=sys.stderr)
    import_module("loom.transports.stdio")
    return Stdio()
