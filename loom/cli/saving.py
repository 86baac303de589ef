"""Writing a file that the user named on the command line."""

import os
import shutil
from pathlib import Path


def replace_whole(path: Path, data: bytes, mode: int | None = None) -> None:
    """All or nothing. A link stays a link, and `mode` is only for a new file."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    temporary = real.with_name(f".loom-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if real.exists():
                shutil.copymode(real, temporary)
            elif mode is not None:
                temporary.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, real)
    finally:
        temporary.unlink(missing_ok=True)
