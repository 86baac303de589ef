"""Where an upstream's OAuth login is kept, and what can be told of it without the SDK.

A login belongs to a name and a URL together, so no change of settings sends its tokens elsewhere.

Its folder, under `logins/v1/NAME/` in the state, has mode 0700 and its files 0600. It holds the
SDK's `oauth.sqlite3`, and a `login.json` with the expanded URL, the issuer and the time.

A file that changes the URL does not inherit the `oauth` table either.
"""

import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom.project.settings.places import cache_folder, logins_folder
from loom_tools.system.atomic_write import save

_RECORD = "login.json"


class Record(NamedTuple):
    """What a finished login leaves beside the SDK's tokens. A refresh does not change it."""

    url: str
    issuer: str
    time: float


class Login:
    """The place of one login, which need not exist. `url` has its variables filled in."""

    def __init__(self, name: str, url: str) -> None:
        self.name, self.url = name, url
        key = hashlib.sha256(json.dumps([name, url]).encode()).hexdigest()[:32]
        self.folder = logins_folder() / "v1" / name / key
        self.file = self.folder / _RECORD
        self.command = f"loom servers login {name}"
        self._refusal = cache_folder() / "upstreams" / "v1" / f"{key}.refused"

    @classmethod
    def all_named(cls, name: str) -> list["Login"]:
        """The logins of this name, whatever their URLs."""
        files = sorted(logins_folder().glob(f"v1/*/*/{_RECORD}"))
        records = [_read(file) for file in files if file.parent.parent.name == name]
        return [cls(name, record.url) for record in records if record]

    def record(self) -> Record | None:
        return _read(self.file)

    def make_folder(self) -> None:
        logins_folder().parent.mkdir(0o700, parents=True, exist_ok=True)
        for folder in reversed(self._folders()):
            folder.mkdir(0o700, exist_ok=True)

    def finish(self, issuer: str) -> None:
        """Running servers watch the record, and connect again when it changes."""
        record = Record(self.url, issuer, time.time())
        save(self.file, json.dumps(record._asdict()).encode(), sync=True)
        self.note_accepted()

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)
        with suppress(OSError):  # The first that holds another login stays.
            for folder in self._folders()[1:]:
                folder.rmdir()

    @property
    def refused(self) -> bool:
        """Whether the last connection was told to log in. `loom servers` makes none of its own."""
        return os.path.exists(self._refusal)

    def note_refused(self) -> None:
        with suppress(OSError):
            self._refusal.parent.mkdir(parents=True, exist_ok=True)
            self._refusal.touch()

    def note_accepted(self) -> None:
        with suppress(OSError):
            self._refusal.unlink()

    def _folders(self) -> list[Path]:
        return [self.folder, *self.folder.parents[:3]]


def _read(file: Path) -> Record | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(file.read_bytes())
        return Record(str(stored["url"]), str(stored["issuer"]), stored["time"])
    return None
