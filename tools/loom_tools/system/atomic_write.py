"""Writing one file whole or not at all. A project's files go through the changeset instead."""

import os
from contextlib import suppress
from pathlib import Path

from loom_tools.system.platform import sync_to_disk

_PRIVATE = 0o600


def save(
    path: str | Path,
    *parts: bytes,
    mode: int | None = _PRIVATE,
    sync: bool = False,
    sole_writer: bool = False,
    overwrite: bool = True,
) -> None:
    """Put a new file at `path`, in place of any file or link. The umask decides a `mode` of None.

    A sole writer's draft has a fixed name, so a second try takes over what a crash left.
    Without `overwrite`, a path that is taken raises FileExistsError.
    """
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name if sole_writer else f'loom-{os.urandom(6).hex()}'}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if sole_writer else os.O_EXCL)
    try:
        with open(os.open(draft, flags, 0o666 if mode is None else _PRIVATE), "wb") as file:
            if mode is not None and mode != _PRIVATE:
                os.fchmod(file.fileno(), mode)
            file.writelines(parts)
            file.flush()
            if sync:
                sync_to_disk(file.fileno())
        (os.rename if overwrite else os.link)(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    if not overwrite:
        os.unlink(draft)


def save_users_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Write a file that the user named. A link stays a link, and `mode` is only for a new file."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    save(real, data, mode=real.stat().st_mode & 0o7777 if real.exists() else mode, sync=True)
