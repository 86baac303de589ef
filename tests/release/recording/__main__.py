"""Records everything, each part in a project and a home folder of its own."""

import os
import shutil
import tempfile
from pathlib import Path

from release.pinned import DATA
from release.recording import calls, interface, stores
from release.replay import UPSTREAM_VARIABLES

shutil.rmtree(DATA, ignore_errors=True)
DATA.mkdir()
os.umask(0o022)
for record in *interface.PARTS, *calls.PARTS, *stores.PARTS:
    with tempfile.TemporaryDirectory() as folder:
        home, root = (Path(folder).resolve() / name for name in ("home", "work"))
        home.mkdir()
        root.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        )
        os.environ.update(UPSTREAM_VARIABLES, HOME=str(home))
        print(record.__name__, flush=True)
        record(root)
        for path in filter(Path.is_file, DATA.rglob("*")):
            assert os.fsencode(home.parent) not in path.read_bytes(), f"{path} holds a real path"
