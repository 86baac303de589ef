"""`loom servers`: its arguments. The modules beside this one do the work."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from loom.cli.parser import Parser, add_project
from loom.cli.servers import connecting, editing, listing, login
from loom.cli.servers.configured import SCOPES, Configured

_Action = Callable[[Namespace, Configured], int]
_FLAGS = {
    "--force": "replace a server of the same name",
    "--dry-run": "show the diff and write nothing",
    "--disabled": "add it switched off",
    "--json": "print JSON",
    "--sandbox": "confine the command as shell commands are confined",
    "--roots": "give it the client's roots, which may replace the folders in its arguments",
    "--no-browser": "only print the address to open",
}


class _ActionParser(Parser):
    """A parser that keeps a command line whole: argparse would drop a second `--` from it."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.get_default("action") is not editing.add:
            return super().parse_known_args(args, namespace)
        cut = args.index("--") if "--" in args else len(args)
        options, rest = super().parse_known_args(args[:cut], namespace)
        options.words, options.command_line = [*options.words, *rest], args[cut + 1 :]
        return options, []


def configure(parser: ArgumentParser) -> None:
    _add_project_and_scope(parser, None)
    parser.set_defaults(action=listing.list_servers, json=False)
    actions = parser.add_subparsers(metavar="ACTION", parser_class=_ActionParser)

    def add(name: str, action: _Action, summary: str, *flags: str) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action, kind=name)
        _add_project_and_scope(command, SUPPRESS)
        for flag in flags:
            command.add_argument(flag, action="store_true", help=_FLAGS[flag])
        return command

    switches = "--force", "--dry-run", "--disabled", "--sandbox", "--roots"
    command = add("add", editing.add, "add a server", *switches)
    command.usage = "%(prog)s NAME [options] URL\n       %(prog)s NAME [options] -- COMMAND..."
    command.add_argument("name", metavar="NAME")
    command.add_argument("words", metavar="URL", nargs="*", default=[])
    for flags, metavar, meaning in (
        (("--env", "-e"), "KEY=VALUE", "a variable for the command"),
        (("--header", "-H"), "'NAME: VALUE'", "a header for the URL"),
        (("--include",), "GLOB", "publish only such tools"),
        (("--exclude",), "GLOB", "leave such tools out"),
        (("--oauth-scope",), "SCOPE", "a scope to log in with (default: those that it suggests)"),
    ):
        command.add_argument(*flags, action="append", default=[], metavar=metavar, help=meaning)
    command.add_argument("--cwd", metavar="DIR", help="where the command starts, from the project")
    command.add_argument("--client-id", metavar="ID", help="an OAuth client that you registered")
    command.add_argument("--client-secret", metavar="'${VAR}'", help="that client's secret")
    command.add_argument("--redirect-uri", metavar="URI", help="that client's, on loopback")
    command.add_argument(
        "--transport", choices=("stdio", "http", "sse"), help="for a URL, both are tried by default"
    )
    command.add_argument("--expose", choices=("list", "search"), help="search: behind mcp_search")
    command.add_argument("--timeout-ms", type=int, metavar="N", help="the deadline of a call")
    add("list", listing.list_servers, "every server, one a line (the default)", "--json")
    command = add("get", listing.get, "one server's settings", "--json")
    command.add_argument("name", metavar="NAME")
    command = add("remove", editing.remove, "remove a server", "--dry-run")
    command.add_argument("name", metavar="NAME")
    command = add("test", connecting.test, "connect to a server, or to every enabled one")
    command.add_argument("name", metavar="NAME", nargs="?")
    command = add("login", login.log_in, "log in to a server by OAuth", "--no-browser")
    command.add_argument("name", metavar="NAME")
    meaning = "ask for this scope too"
    command.add_argument(
        "--oauth-scope", action="append", default=[], metavar="SCOPE", help=meaning
    )
    command = add("logout", login.log_out, "revoke and delete a server's tokens")
    command.add_argument("name", metavar="NAME")
    for kind in "tools", "resources", "prompts":
        command = add(kind, connecting.list_offered, f"ask a server for its {kind}", "--json")
        command.add_argument("name", metavar="NAME")
    summary = "add the servers of an editor's config, in JSON or TOML"
    command = add("import", editing.import_file, summary, "--force", "--dry-run")
    command.add_argument("file", metavar="FILE", help="- reads stdin")


def run(options: Namespace) -> int:
    action: _Action = options.action
    return action(options, Configured(options.project))


def _add_project_and_scope(parser: ArgumentParser, default: str | None) -> None:
    add_project(parser, default=default)
    scope = "which settings file (default: user for a new server, else any)"
    parser.add_argument("--scope", default=default, choices=SCOPES, help=scope)
