"""`loom init`."""

from argparse import ArgumentParser, Namespace

from loom.cli.parser import add_project
from loom.errors import SettingsError

TEMPLATE = """\
# Loom's settings for this project. A commented line shows the default or an example.
# Personal changes go in .loom.local.toml, which is best kept out of git.

[mcp]
server_enabled = true      # false: `loom mcp` refuses to start
# surface = "full"         # "core": fewer tools; "companion": only what editors lack
# read_only = false

[tools]
# disabled = ["shell"]
# modules = ["my_tools.py"]  # every @tool in these files is published, after `loom trust`

[workspace]
# deny = ["secrets/**"]    # on top of .env files and private keys

[shell]
# timeout_ms = 30000
# sandbox = true           # or "required"; false needs `loom trust`
# network = true
# writable = ["~/.gnupg"]  # beyond the project, the temp folder and package caches

[history]
# enabled = true           # false: only the file tools' writes can be taken back
# max_size = "1GiB"
# max_days = 14
# max_file_size = "16MiB"
# secrets = false          # true keeps denied files too, after `loom trust`

[model]
# editor = "anthropic:claude-haiku-4-5"  # for sub_agent, after `loom trust`

[supervisor]
# max_restarts = 3         # crashes of one tool within max_seconds, before it is rested
# max_seconds = 5
"""


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace) -> int:
    from loom.project.settings.places import PROJECT_FILE, require_root

    path = require_root(options.project) / PROJECT_FILE
    try:
        with path.open("x") as file:
            file.write(TEMPLATE)
    except FileExistsError:
        print(f"{path} exists, and is left as it is.")
    except OSError as error:
        raise SettingsError(f"{path} cannot be written: {error.strerror}.") from error
    else:
        print(f"Wrote {path}.")
    return 0
