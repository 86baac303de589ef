"""`loom uninstall`."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from loom.cli.by_user import declined
from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.cli.uninstall import configs, state
from loom.errors import SettingsError
from loom.project.settings.places import find_root, user_file

_PACKAGE = "loom-mcp-server"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Decisions and settings are never removed."
    parser.add_argument("--dry-run", action="store_true", help="show it, and remove nothing")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    parser.add_argument("--keep-state", action="store_true", help="leave the state and the cache")
    add_project(parser, "look in this project too (default: the one that you are in)")


def run(options: Namespace) -> int:
    editors = configs.survey(find_root(options.project))
    # A config that has to wait for another run is found again only by its record.
    stored = state.Survey() if options.keep_state else state.survey(bool(editors.faults))
    _show(editors, stored)
    faults = [*editors.faults, *stored.faults]
    if options.dry_run:
        for line in *faults, *(state.obstacles() if stored.doomed else []):
            warn(line)
        say("Nothing was removed.")
        return 0
    if (editors.removals or stored.doomed) and not _may_go_on(options, stored):
        say("Nothing was removed.")
        return 1
    faults = [*editors.faults, *_remove_from_configs(editors)]
    if not options.keep_state:
        stored = state.survey(bool(faults))  # Saving a config has saved its record too.
        faults += [*stored.faults, *state.remove(stored.doomed)]
    for fault in faults:
        warn(f"Not removed: {fault}")
    if faults:
        say("Deal with what was not removed, and run `loom uninstall` again.")
    elif editors.removals or stored.doomed:
        say("Done. Restart any editor that is open.")
    say(f"To remove the program itself, run: {_package_command()}")
    return 1 if faults else 0


def _show(editors: configs.Survey, stored: state.Survey) -> None:
    going = [f"{each.what} in {each.file.path}" for each in editors.removals]
    _list("This removes:", [*going, *map(str, stored.doomed)])
    if not (going or stored.doomed):
        say("There is nothing to remove.")
    _list("These are lost with the state, unless you pass --keep-state:", stored.losses)
    yours = [
        *([f"your settings, in {user_file()}"] if user_file().exists() else []),
        "each project's .loom.toml, .loom.local.toml and shared decisions",
        "each repository's decisions, in .git/loom/decisions.db",
    ]
    _list("These stay:", [*yours, *stored.staying, *editors.staying])


def _list(title: str, lines: list[str]) -> None:
    if lines:
        say(title, *(f"  {line}" for line in lines))


def _may_go_on(options: Namespace, stored: state.Survey) -> bool:
    def is_obstructed() -> bool:
        found = state.obstacles() if stored.doomed else []
        for line in found:
            warn(line)
        return bool(found)

    if is_obstructed():
        return False
    if options.yes:
        return True
    if not sys.stdin.isatty():
        warn("There is no terminal to ask on. Pass --yes to go ahead.")
        return False
    # A server may have started while the user was reading.
    return not declined("Remove them?") and not is_obstructed()


def _remove_from_configs(editors: configs.Survey) -> list[str]:
    """Save each config, and return what went wrong."""
    faults = []
    for removal in editors.removals:
        try:
            removal.file.save()
        except SettingsError as error:
            faults.append(str(error))
    return faults


def _package_command() -> str:
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return f"pipx uninstall {_PACKAGE}"
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return f"uv tool uninstall {_PACKAGE}"
    return shlex.join([sys.executable, "-m", "pip", "uninstall", _PACKAGE])
