"""`loom decisions share`: the setting, git's merge rule, and the first export."""

import json
import os
import re

from loom.cli.config_file import ConfigFile
from loom.project.settings.layers import combine
from loom.project.settings.places import PROJECT_FILE
from loom_tools import Workspace
from loom_tools.memory.opening import write_shared
from loom_tools.memory.place import SHARING
from loom_tools.system.git import ask_git
from loom_tools.workspace.changeset.staging import changeset

_ATTRIBUTES = ".gitattributes"


def set_up_sharing(workspace: Workspace, name: str) -> str:
    """It can be run again, and then only brings the file up to date."""
    combine({"decisions.share": name}, origin=name)
    settings = ConfigFile(workspace.root / PROJECT_FILE)
    if is_new := workspace.decisions_file != name:
        settings.edit("set", "decisions.share", name)
    lines = write_shared(workspace, name)
    changed = [name]
    if _add_merge_rule(workspace, name):
        changed.append(_ATTRIBUTES)
    if is_new:
        settings.save(mode=0o644)
        changed.append(PROJECT_FILE)
    if ask_git(["check-ignore", "--", name], workspace.root, os.environ, 10):
        lines.append(f"Git ignores {name}, so nobody else will get it. Remove that rule.")
    done = f"{name} holds every decision, and Loom keeps it in step. Commit {', '.join(changed)}."
    return "\n".join([done, *lines])


def _add_merge_rule(workspace: Workspace, name: str) -> bool:
    """Have git keep the lines of both sides. Returns whether the rule was missing."""
    pattern = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", name)
    rule = f"{json.dumps(pattern, ensure_ascii=False) if ' ' in name else pattern} merge=union"
    real = workspace.resolve(_ATTRIBUTES, write=True)
    with changeset(workspace, [real], tool=SHARING) as change:
        old = change.read(real) if change.exists(real) else b""
        if {os.fsencode(rule), os.fsencode(rule.removeprefix("/"))} & set(old.splitlines()):
            return False
        end = b"\r\n" if b"\r\n" in old else b"\n"
        gap = end if old and not old.endswith(b"\n") else b""
        change.write(real, old + gap + os.fsencode(rule) + end)
        change.commit()
    return True
