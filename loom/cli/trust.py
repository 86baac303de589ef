"""`loom trust`."""

import json
import sys
from argparse import ArgumentParser, Namespace

from loom.cli.parser import add_project
from loom.errors import SettingsError

_EFFECTS = {
    "tools.modules": "runs these Python files, whatever they hold now or later",
    "mcp.servers": "starts these programs, or connects to these addresses",
    "shell.env": "sets these variables for every command",
    "shell.writable": "lets commands write here",
    "shell.sandbox": "loosens the sandbox",
    "shell.network": "lets commands use the network",
    "model.editor": "sends the project's files to this model, on your key",
    "model.base_url": "sends the project's files and your key to this address",
}


def configure(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("--yes", "-y", action="store_true", help="approve without asking")
    parser.add_argument("--revoke", action="store_true", help="take back every approval")


def run(options: Namespace) -> int:
    from loom.project.settings import trust
    from loom.project.settings.load import load
    from loom.project.settings.places import require_root

    root = require_root(options.project)
    if options.revoke:
        trust.revoke(root)
        print(f"No setting of {root} is trusted now.")
        return 0
    loaded = load(root)
    if not loaded.sensitive:
        print(f"No setting of {root} needs trust.")
        return 0
    print(f"These settings of {root} need trust:\n")
    for key, value in loaded.sensitive.items():
        # As JSON, so that an escape sequence in a value cannot redraw what the user is approving.
        shown = json.dumps(value, indent=2 if key == "mcp.servers" else None)
        print(f"{key} = {shown}\n    {_EFFECTS.get(key, 'sets what the sub-agent may spend')}")
    if loaded.trusted:
        print("\nThey are trusted already.")
        return 0
    if not (options.yes or _confirmed()):
        print("Not trusted.")
        return 1
    trust.approve(root, loaded.sensitive)
    print("\nTrusted, until one of them changes.")
    return 0


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        raise SettingsError("There is no terminal to ask at. Pass --yes to approve these.")
    print("\nTrust them? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
