"""A project with every kind of work in it, and ways to change it and to compare it."""

import os
import re
import signal
import stat
import subprocess

from support.repos import commit, git, write
from support.waiting import all_end, until


def sh(folder, command):
    """Run a command as another program would, unknown to Loom."""
    subprocess.run(["bash", "-ec", command], cwd=folder, check=True, timeout=60)


def copy_of(root):
    """Each path's mode, with its bytes or its link's target. Git's own data is left out."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(folder, name) for name in folders + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = stat.filemode(mode), content
    return found


def fill_with_work(root):
    """Make a repository with one commit, and uncommitted and untracked work on top."""
    git(root, "init", "-q")
    tracked = {
        ".gitignore": "*.local\n",
        ".gitattributes": "*.txt text=auto\n",
        "src/app.py": "x = {  'a':1 }\n",
        "src/deep/util.py": "def f( a ):\r\n  return a\r\n",
        "src/private.txt": "a private\n",
        "run.sh": "echo a\n",
    }
    commit(root, tracked)
    work = {
        "src/app.py": "x = {  'a':2 }\n",
        "src/private.txt": "a changed\r\nline\r\n",
        "src/read-only.txt": "a fixed\n",
        "src/settings.local": "a small ignored file\n",
        "src/empty file": "",
        "notes/-odd 'name'\n*é.txt": b"\xef\xbb\xbfa\0\xff",
        os.fsdecode(b"notes/caf\xe9.txt"): "a latin\n",
        "nested/inner.txt": "a nested\n",
    }
    write(root, work)
    sh(
        root,
        """chmod 600 src/private.txt; chmod 755 run.sh; chmod 444 src/read-only.txt
        mkdir -m 700 src/hollow; ln -s app.py src/link; ln -s src shortcut; ln -s none dangling
        git init -q nested""",
    )


def checkpoint(server):
    """Mark this moment, which waits for the baseline, and return the mark's ID."""
    return re.search(r"Checkpoint (\w+)", server.call("undo", action="checkpoint"))[1]


def rewind(server, to, **arguments):
    return server.call("undo", action="rewind", to=to, **arguments)


def change_in(text):
    return re.search(r"\[loom\] change: (\w+)", text)[1]


def kill_process_of(running, child):
    """Kill the process of one of a running tree's services."""

    def find(node):
        if node.get("id") == child:
            return node.get("pid")
        return next(filter(None, map(find, node.get("children", []))), None)

    pid = until(lambda: find(running.tree()))
    os.kill(pid, signal.SIGKILL)
    all_end([pid])
