"""A warm edit that is checked for new errors, against a plain edit and a fresh `ty check`."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import LOOM, Peer, medians, report, wait_for_baseline
from peers import PEERS
from ty import find_ty_bin

FLASK = "flask-3.1.3"
EDITED = "src/flask/helpers.py"
"""Most of the project imports it, directly or not."""


def source_package():
    archive = PEERS / f"{FLASK}.tar.gz"
    if not archive.exists():
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--dest", PEERS]
        subprocess.run([*download, "--no-binary", "flask", FLASK.replace("-", "==")], check=True)
    return archive


def editor(loom):
    """Each edit changes a function's body, and moves every line below it."""
    turns = (
        'os.environ.get("FLASK_DEBUG"' + "\n" * (n % 2) + " " * n + ")" for n in itertools.count()
    )
    pairs = itertools.pairwise(turns)

    def edit():
        old, new = next(pairs)
        return loom.call("file_edit", path=EDITED, old_string=old, new_string=new)

    return edit


def main(folder):
    ours, plain = (folder / name / FLASK for name in ("checked", "plain"))
    for project in ours, plain:
        shutil.unpack_archive(source_package(), project.parent)

    def checked_edit():
        said = edit()
        assert said.count("[loom]") == 1, said  # The change's ID, and no word of a late check.

    def edit_and_ty_check():
        plain_edit()
        done = subprocess.run([find_ty_bin(), "check"], cwd=plain, capture_output=True)
        assert b"diagnostics" in done.stdout, done

    with (
        Peer(LOOM, ours, folder, LOOM_DIAGNOSTICS="on") as checking,
        Peer(LOOM, plain, folder) as not_checking,
    ):
        edit, plain_edit = editor(checking), editor(not_checking)
        for project in ours, plain:
            wait_for_baseline(project, folder)
        while "still checking" in edit():
            pass
        figures = medians(checked_edit, edit_and_ty_check, rounds=20)
        signature = {"old_string": "def get_debug_flag()", "new_string": "def get_debug_flag(x)"}
        assert "new: src/flask/cli.py" in checking.call("file_edit", path=EDITED, **signature)
    return report([("Edit with diagnostics, against an edit and `ty check`", *figures, 0.5)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        raise SystemExit(main(Path(folder)))
