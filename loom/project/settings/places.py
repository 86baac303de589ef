"""Where the project is, and where Loom keeps the user's own files."""

import os
from pathlib import Path

import platformdirs

from loom.errors import SettingsError
from loom_tools.system.git_layout import find_layout

PROJECT_FILE = ".loom.toml"
LOCAL_FILE = ".loom.local.toml"


def find_root(named: str | os.PathLike[str] | None = None) -> Path | None:
    """The project's real path. None, if the search would adopt / or the home folder."""
    chosen = named or os.environ.get("LOOM_PROJECT_PATH")
    # Grok loads Cursor's entries, and leaves Cursor's variable as it is.
    if chosen and chosen != "${workspaceFolder}":
        root = Path(os.path.realpath(os.path.expanduser(chosen)))
        if not os.path.isdir(root):
            origin = "The project" if named else "LOOM_PROJECT_PATH"
            raise SettingsError(f"{origin} {chosen} is not a folder. Name one that exists.")
        return root
    try:
        here = Path.cwd()
    except OSError:
        return None
    return root_around(here)


def root_around(here: Path, known: Path | None = None) -> Path | None:
    """The nearest project that holds a real path. `known` counts as one, with no mark of it."""
    never = (Path("/"), Path(os.path.realpath(Path.home())))
    for folder in (here, *here.parents):
        if folder == known:
            return folder
        if folder in never:
            break
        if os.path.exists(folder / PROJECT_FILE) or os.path.exists(folder / ".git"):
            return folder
    return None if here in never else here


def require_root(named: str | None) -> Path:
    if (root := find_root(named)) is None:
        raise SettingsError("This folder is not a project. Go to one, or pass --project DIR.")
    return root


def user_file() -> Path:
    return platformdirs.user_config_path("loom") / "config.toml"


def state_folder() -> Path:
    return Path(os.path.realpath(platformdirs.user_state_path("loom")))


def logins_folder() -> Path:
    """Where upstreams' tokens are. It exists only while there is a login."""
    return state_folder() / "logins"


def activity_folder() -> Path:
    return state_folder() / "activity"


def cache_folder() -> Path:
    return Path(os.path.realpath(platformdirs.user_cache_path("loom")))


def own_folders() -> list[Path]:
    """What no tool should change: the user's settings, Loom's state and its index."""
    return [Path(os.path.realpath(user_file().parent)), state_folder(), cache_folder()]


def protected_paths(root: Path) -> list[str]:
    """The settings files, and whatever else of Loom's or git's lies in the project."""
    layout = find_layout(root)
    folders = [*own_folders(), *([Path(os.path.realpath(layout.common))] if layout else [])]
    files = [root / PROJECT_FILE, root / LOCAL_FILE, user_file()]
    return [str(path) for path in (*files, *(f for f in folders if f.is_relative_to(root)))]
