"""The folder that one language server may write to."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_KEPT_SECONDS = 30 * 24 * 3600


def prepare(folder: Path) -> None:
    """Make this server's folder, and remove those of servers that have not started for long."""
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    for other in folder.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(other)


def link(folder: Path, targets: Iterable[Path]) -> None:
    for target in targets:
        place = folder / target.name
        if os.path.realpath(place) != os.path.realpath(target):
            place.unlink(missing_ok=True)
            with suppress(FileExistsError):  # Another Loom serves this project too.
                place.symlink_to(target)


def link_rust_library(folder: Path, recipe: dict[str, Any]) -> dict[str, str]:
    """Link the standard library's crates without its manifest. Returns the variable for that.

    Given the manifest, rust-analyzer must download the library's dependencies, and offline it
    then knows no `String` or `Vec`. Given none, it joins the crates itself.
    """
    with suppress(OSError, subprocess.SubprocessError):  # The server will say what it lacks.
        sysroot = subprocess.check_output(
            ["rustc", "--print", "sysroot"],
            cwd=recipe["root"],
            env=recipe["environment"],
            timeout=10,
        )
        library = Path(os.fsdecode(sysroot.strip()), "lib/rustlib/src/rust/library")
        crates = [each for each in library.iterdir() if each.is_dir()]
        (folder / "library").mkdir(exist_ok=True)
        link(folder / "library", crates)
        return {"RUST_SRC_PATH": str(folder / "library")}
    return {}
