"""One trial: a change, the faults and outside edits that befall it, and the checks afterwards."""

import os
import re
import stat
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

from faults import shim
from faults.scenarios import SCENARIOS, Version, symlink
from loom_tools.errors import ToolError

try:
    from loom_tools.workspace.changeset import record
    from loom_tools.workspace.changeset.staging import changeset
    from loom_tools.workspace.changeset.store import Store
    from loom_tools.workspace.workspace import Workspace
except ModuleNotFoundError:  # The release at 7c44b90, on which the harness must be seen to fail.
    from loom_tools.changeset.store import Store

    from loom_tools.changeset.staging import changeset
    from loom_tools.workspace import Workspace

DONE = "done"
EDITS = ["append", "replace", "delete", "by-hand", "by-hand-in-place"]
"""`replace` also recreates a file that is gone. `by-hand` makes the plan's own change."""
EVERY_FILE = "all"
USERS = b"The user wrote this.\n"
_VARYING = re.compile(rb"[0-9a-f][0-9a-f.]{4,}|[0-9]{3,}")
"""IDs, times, checksums and inode numbers, which differ between two runs of one trial."""


class Step(NamedTuple):
    """`commit` or `recover` with a fault, or one of EDITS with a file's name."""

    verb: str
    detail: shim.Fault | str = shim.Fault()

    def __str__(self):
        return f"{self.verb}:{self.detail}"

    @classmethod
    def parse(cls, text):
        verb, _, detail = text.partition(":")
        return cls(verb, detail if verb in EDITS else shim.Fault.parse(detail))


class Tree:
    """What is in a folder at one moment. The folders that are `watched` count as files too."""

    def __init__(self, root, watched=()):
        self._watched = watched
        self.files, self.inodes, self.times, self.folders = {}, {}, {}, []
        self.exists = os.path.isdir(root)
        if self.exists:
            self._scan(root, "")

    def _scan(self, folder, prefix):
        for entry in list(os.scandir(folder)):
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                self.folders.append(name)
                if name in self._watched:
                    self.files[name] = Version(b"", entry.stat().st_mode)
                    self.inodes[name] = entry.inode()
                self._scan(entry.path, f"{name}/")
            elif entry.is_symlink():
                self.files[name] = symlink(os.readlink(entry.path))
                self.inodes[name] = entry.inode()
            else:
                descriptor = os.open(entry.path, os.O_RDONLY)
                status = os.fstat(descriptor)
                content = os.read(descriptor, status.st_size)
                os.close(descriptor)
                self.files[name] = Version(content, stat.S_IMODE(status.st_mode))
                self.inodes[name] = status.st_ino
                self.times[name] = status.st_mtime_ns


class Trial:
    """It starts from nothing, because a copy of a folder would not have its inodes and times.

    A death in the last step is real. Earlier ones only lead back to a known state, and are acted.
    """

    def __init__(self, folder, scenario, steps, kills=True):
        self.folder, self.scenario = folder, SCENARIOS[scenario]
        self.root, self.state = f"{folder}/project", f"{folder}/state"
        self.old, self.new = self.scenario.before(), self.scenario.after()
        self.answer = None
        self.problems = []
        self.logs = []
        """For each commit and recovery, its step, its answer and its log of calls."""
        self.users = {}
        """The files as the user left them."""
        self.before_edit = None
        self._set_up()
        for number, step in enumerate(steps, 1):
            self.take(step, kills=kills and number == len(steps))

    def take(self, step, kills=True):
        if step.verb in EDITS:
            self._edit(*step)
            return
        action = self._commit if step.verb == "commit" else self._recover
        answer = shim.run(lambda: _answer_of(action), self.folder, step.detail, kills)
        self.logs.append((step, answer, shim.log()))
        if answer.startswith("raised"):
            self.problems.append(f"{step.verb} {answer.partition(':')[0]}")
        if step.verb == "commit":
            self.answer = answer
            if answer == DONE and not self._holds(self._tree(), self.new):
                self.problems.append("it answered done before the files were new")
            if re.search("Nothing was", answer) and not self._holds(self._tree(), self.old):
                self.problems.append("it answered that nothing was changed, but something was")

    def calls(self):
        """The calls of the latest commit or recovery."""
        return shim.calls_in(self.logs[-1][2])

    def course(self):
        """The calls of the latest recovery, in a form that two trials can agree in."""
        calls = (call for call in self.calls() if call.name != "readdir")
        return tuple((call.name, _steady(call.path.encode())) for call in calls)

    def fingerprint(self):
        """What a recovery would find: in the project, and in the state folder."""
        project, state = self._tree(), Tree(self.state)
        files = [
            (_steady(name.encode()), version, project.inodes[name] == self._inodes.get(name))
            for name, version in project.files.items()
        ]
        records = [
            (_steady(name.encode()), _steady(version.content))
            for name, version in state.files.items()
            if not name.startswith("locks/")
        ]
        folders = [_steady(name.encode()) for name in project.folders]
        answer = self.answer if self.answer in (DONE, shim.DIED) else f"error {self._stands()}"
        parts = files, folders, self.users.items()
        return (answer, *(tuple(sorted(part)) for part in parts)), tuple(sorted(records))

    def finish(self):
        """Recover without a fault, and return the promises that are broken."""
        self.take(Step("recover"))
        tree = self._tree()
        return sorted({*self.problems, *self._check_files(tree), *self._check_whole(tree)})

    def describe(self):
        """Each file of the project, in a word."""
        files = self._tree().files
        return {name: self._word(name, files.get(name)) for name in sorted(self.old | files)}

    def _tree(self):
        return Tree(self.root, self.old)

    def _set_up(self):
        left = Tree(self.folder)
        for name in left.folders:
            os.chmod(f"{self.folder}/{name}", 0o700)
        for name in left.files:
            os.unlink(f"{self.folder}/{name}")
        for name in reversed(left.folders):
            os.rmdir(f"{self.folder}/{name}")
        for name in "project", "state", "scratch":
            os.mkdir(f"{self.folder}/{name}")
        for name, version in self.scenario.old.items():
            with _writable(os.path.dirname(f"{self.root}/{name}")):
                _write(f"{self.root}/{name}", version, age=3600)
            for link in self.scenario.names(name)[1:]:
                os.link(f"{self.root}/{name}", f"{self.root}/{link}")
        self._inodes = {n: os.lstat(f"{self.root}/{n}").st_ino for n in self.old if self.old[n]}

    def _commit(self):
        workspace = Workspace(self.root, state=self.state, scratch=f"{self.folder}/scratch")
        plan = {workspace.root / name: version for name, version in self.scenario.plan.items()}
        with changeset(workspace, list(plan), tool="faults") as change:
            for path, version in plan.items():
                if not self._only_files():
                    change.put(path, version and record.Version(*version))
                elif version is None:
                    change.delete(path)
                else:
                    mode = None if version.mode == 0o644 else version.mode
                    change.write(path, version.content, mode=mode)
            change.commit()

    def _only_files(self):
        versions = filter(None, [*self.old.values(), *self.new.values()])
        return all(version.kind == stat.S_IFREG for version in versions)

    def _recover(self):
        Store(self.state).recover()

    def _edit(self, verb, target):
        """The edit is dated a second ahead: file times are too coarse for a trial's speed."""
        self.before_edit = before = self._tree().files
        for name in self.scenario.plan if target == EVERY_FILE else [target]:
            path, found = f"{self.root}/{name}", before.get(name)
            if verb == "append":
                wanted = found and found._replace(content=found.content + USERS)
            else:
                wanted = {"replace": Version(USERS), "delete": None}.get(verb, self.new[name])
            if wanted != found and (verb != "append" or (found and found.kind == stat.S_IFREG)):
                self._edit_one(path, found, wanted, verb in ("append", "by-hand-in-place"))
        after = self._tree().files
        self.users = {n: after.get(n) for n in self.old if after.get(n) != before.get(n)}

    def _edit_one(self, path, found, wanted, in_place):
        """The user goes through no link, and neither replaces a folder nor removes a full one."""
        parent = os.path.dirname(path)
        if os.path.realpath(parent) != parent or os.path.isfile(parent):
            return
        kinds = {version.kind for version in (found, wanted) if version}
        if found and found.kind == stat.S_IFDIR:
            if wanted and wanted.kind == stat.S_IFDIR:
                os.chmod(path, stat.S_IMODE(wanted.mode))
            elif not wanted and not os.listdir(path):
                os.rmdir(path)
            return
        os.makedirs(parent, exist_ok=True)
        with _writable(parent):
            if found and (wanted is None or stat.S_IFDIR in kinds):
                os.unlink(path)
            if found and wanted and in_place and kinds == {stat.S_IFREG}:
                _write(path, wanted, age=-1)
            elif wanted:
                _write(f"{path}~", wanted, age=-1)
                os.replace(f"{path}~", path)

    def _check_files(self, tree):
        if not tree.exists:
            yield "the project's own folder is removed"
        for name in self.old:
            found = tree.files.get(name)
            if name in self.users and found != self.users[name]:
                yield "the user's edit was touched"
            if self._stays_torn(name, found):
                if not any(self.old[name].content == kept.content for kept in self._kept()):
                    yield "a torn file is left, and its old content is not kept"
            elif self._word(name, found) == "torn":
                yield "a file is torn or missing"
        if tree.files.keys() - self.old.keys():
            yield "a temporary file is left"
        for first, second in map(self.scenario.names, self.scenario.links):
            inodes = {tree.inodes[name] for name in (first, second) if name in tree.inodes}
            if len(inodes) > 1 and first not in self.users:
                yield "a hard link is broken"

    def _check_whole(self, tree):
        is_old, is_new = self._holds(tree, self.old), self._holds(tree, self.new)
        if not self.users:
            if not (is_old or is_new):
                yield "the change is half made"
            elif is_old and {*tree.folders} - tree.files.keys():
                yield "a new folder is left"
        if self._stands() and not is_new:
            yield "it answered done, but the change is not made"
        if not self._stands() and self.answer != shim.DIED and not is_old:
            yield "it answered with an error, but the change is not taken back"
        moved = {*self.scenario.old.values()} & {*self.scenario.plan.values()}
        for version in (each for each in moved if each.kind != stat.S_IFDIR):
            left = (self.before_edit or self.old) | self.users
            if any(left.get(name) == version for name in self.old):
                places = [*tree.files.values(), *self._kept()]
                if not any(version.content in place.content for place in places):
                    yield "the only copy of a moved file is lost"

    def _around_an_edit(self, name):
        """Whether the user's edit lies above or below this name, and so may decide its kind."""
        return any(name.startswith(f"{n}/") or n.startswith(f"{name}/") for n in self.users)

    def _stands(self):
        """A file that cannot be cut to length after the commit gives an error that says so."""
        return self.answer == DONE or "The change stands." in self.answer

    def _holds(self, tree, versions):
        """Whether the files are these, apart from those that the user has had a hand in."""
        return all(
            tree.files.get(name) == version
            for name, version in versions.items()
            if not self._edited_names(name) and not self._around_an_edit(name)
        )

    def _edited_names(self, name):
        return self.users.keys() & self.scenario.names(name.removesuffix(".link"))

    def _stays_torn(self, name, found):
        """Whether the user edited a torn file under any name, and this name is still torn."""
        if not (self._edited_names(name) and found):
            return False
        torn = self.before_edit.get(name)
        if torn in (None, self.old[name], self.new[name]):
            return False
        return found in (torn, torn._replace(content=torn.content + USERS))

    def _word(self, name, found):
        if name not in self.old:
            return "stray"
        for word, versions in ("user's", self.users), ("old", self.old), ("new", self.new):
            with suppress(KeyError):
                if versions[name] == found:
                    return word
        return "torn"

    def _kept(self):
        return Tree(self.state).files.values()


def _answer_of(action):
    try:
        action()
    except ToolError as error:
        return str(error)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"
    return DONE


@contextmanager
def _writable(folder):
    mode = stat.S_IMODE(os.stat(folder).st_mode)
    os.chmod(folder, mode | 0o700)
    yield
    os.chmod(folder, mode)


def _write(path, version, age):
    if version.kind == stat.S_IFDIR:
        os.mkdir(path)
        os.chmod(path, stat.S_IMODE(version.mode))
        return
    if version.kind == stat.S_IFLNK:
        os.symlink(version.content, path)
        os.utime(path, (time.time() - age,) * 2, follow_symlinks=False)
        return
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.write(descriptor, version.content)
    os.fchmod(descriptor, version.mode)
    os.utime(descriptor, (time.time() - age,) * 2)
    os.close(descriptor)


def _steady(data):
    """What two runs of one trial agree on: a text's words, in any order, or a binary's size."""
    if b"\0" in data:
        return (b"%d bytes" % len(data),)
    return data.count(b"\n") * b"\n", *sorted(re.split(rb"[][, ]", _VARYING.sub(b"#", data)))
