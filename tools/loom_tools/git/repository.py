"""The project's repository, for the length of one call.

Where the user's settings would hide something, they are overridden: new files, changed submodules,
renames and the first commit are always shown. `blame` marks with `?` a line whose last commit it
was told to pass over.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.commands.output import Output
from loom_tools.commands.runner import Runner, Sink
from loom_tools.commands.sandbox_hints import sandbox_notes
from loom_tools.git.advice import advice_for
from loom_tools.git.arguments import Args, files, listed
from loom_tools.system.git import OPTIONS, READING, WRITING
from loom_tools.system.git_layout import Layout, find_layout
from loom_tools.workspace.paths import secret_error

SUBMODULE_MODE = "160000"
STATUS = ("status", "--long", "--ignore-submodules=none")

_SETTINGS = (
    # With other values, these hide a change, a commit or its id.
    "status.showUntrackedFiles=normal",
    "log.showRoot=true",
    "log.diffMerges=separate",
    "blame.blankBoundary=false",
    "blame.markIgnoredLines=true",
    # A secret is followed to its new name only if renames are found.
    "diff.renames=true",
    # Messages go in and come out as UTF-8, and lists have one plain entry a line.
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "blame.coloring=none",
    "column.branch=never",
    "column.status=never",
    "status.displayCommentPrefix=false",
)
_OPTIONS = (*OPTIONS, *(word for setting in _SETTINGS for word in ("-c", setting)))

_prefixes: dict[tuple[Path, Layout | None], str] = {}


class Repository:
    """Runs git in `root`, from which names start.

    That is the project's root, which may be a subfolder of the work tree, or else the top of a
    repository inside the project.
    """

    def __init__(
        self, ctx: Context, seconds: float, *, writes: bool, root: Path | None = None
    ) -> None:
        self.root = root or ctx.workspace.root
        self.ctx = ctx
        self.workspace = ctx.workspace
        self._runner = Runner(ctx, seconds)
        self._variables = WRITING if writes else READING
        # Asking git costs a process, so its answer is kept while the repository stays put.
        place = self.root, find_layout(self.root)
        if place not in _prefixes or place[1] is None:
            _prefixes[place] = self._find_prefix()
        self.prefix = _prefixes[place]
        """The project's path in the repository, with a final slash. Empty at the top."""
        self.top = Path(os.path.normpath(self.root / ("../" * self.prefix.count("/"))))

    def files(self, args: Args) -> list[str]:
        """What this repository calls `file` and `files`."""
        return [self.own_name(name) for name in files(self.workspace, args)]

    def own_name(self, project_name: str) -> str:
        name = os.path.relpath(self.workspace.root / project_name, self.root)
        if self.workspace.denies(name):
            raise secret_error(project_name)
        return name

    def run(self, *arguments: str, stdin: str | bytes = "") -> str:
        """Git's text for the caller: both streams, bounded."""
        output = Output(self.ctx)
        code = self._run(arguments, output.write, stdin=stdin)
        text = output.finish()
        self._check(arguments[0], code, text)
        return text

    def read(self, *arguments: str, none_found: int = 0) -> str:
        """Git's standard output for Loom's own use: whole, with names spelled as on disk.

        `none_found` is the exit code of a search that finds nothing, which is no failure.
        """
        stdout, stderr = bytearray(), Output(self.ctx)
        code = self._run(arguments, stdout.extend, stderr.write)
        if code not in (0, none_found):
            self._check(arguments[0], code, stderr.finish())
        return os.fsdecode(bytes(stdout))

    def names(self, command: str, *arguments: str) -> list[str]:
        """The entries that a command lists, one a file."""
        return self.read(command, "-z", *arguments).split("\0")[:-1]

    def commits(self, ref: str) -> list[str]:
        """The ids in a ref or a range, each of which must be a commit or a tag of one.

        A blob or a tree comes without its path, so the deny rules could not be applied to it.
        """
        names = self._parse(ref, "--")
        if not names:
            problem = f"No commit is named {ref}" if self.exists("HEAD") else "No commits yet"
            raise ToolError(f"{problem}. Operations branch and log show what exists.", "not_found")
        ids = [name.removeprefix("^") for name in names]
        if not self._parse(*(f"{id}^{{commit}}" for id in ids), "--"):
            raise ToolError(
                f"{ref} is a blob or a tree, which Loom cannot check against the deny rules. "
                'Name a commit, or use show with a ref such as "HEAD:src/app.py".',
                "denied",
            )
        return ids

    def commit(self, ref: str) -> str:
        """Like `commits`, where a range will not do."""
        first, *others = self.commits(ref)
        if others:
            raise ToolError(f"{ref} is a range. Name one commit, or use diff or log.")
        return first

    def require_whole_tree(self, operation: str) -> None:
        """Git would go on past a file that the sandbox keeps it from, and leave a mixed tree."""
        top, writable = self.top, self.ctx.settings.writable
        if writable is not None and not any(map(top.is_relative_to, writable)):
            raise ToolError(
                f"{operation} may change files of {top} that are outside the project, and so "
                "outside the sandbox. The user can add that folder to [shell] writable.",
                "denied",
            )

    def shows(self, name: str) -> bool:
        """Whether this file's content may be shown. A hard link to a secret is one too."""
        try:
            linked = self.workspace.links.to_a_secret(os.lstat(self.root / name))
        except OSError:
            linked = False
        in_project = self.workspace.relative(self.root / name)
        # Its own name counts too: a nested worktree shares the history of the project's secrets.
        return self.workspace.admits(in_project) and not (linked or self.workspace.denies(name))

    def exists(self, ref: str) -> bool:
        return bool(self._parse(ref, "--"))

    def note_missing(self, files: Sequence[str], *refs: str) -> None:
        """Name the paths that are not on disk, staged, in HEAD or in one of these commits.

        An answer about a mistyped path should not pass for "nothing changed".
        """
        missing = [name for name in files if not os.path.lexists(self.root / name)]
        if not missing:
            return
        known = self.names("ls-files", *self.pathspecs(missing))
        for ref in filter(self.exists, ["HEAD", *refs]):
            known += self.names("ls-tree", "-r", "--name-only", ref, *self.pathspecs(missing))
        if missing := [
            name for name in missing if not any(f"{path}/".startswith(f"{name}/") for path in known)
        ]:
            self.ctx.note(f"no such path (globs are not expanded): {listed(missing)}")

    def pathspecs(self, files: Sequence[str], without: Sequence[str] = ()) -> list[str]:
        """The end of a command line that confines it to these files, or else to the project."""
        if not files and (self.prefix or without):
            files = ["."]
        return [
            "--",
            *(f":(literal){name}" for name in files),
            *(f":(literal,exclude){name}" for name in without),
        ]

    def _parse(self, *arguments: str) -> list[str]:
        """The object ids that git reads in these arguments; none if it cannot."""
        try:
            return self.read("rev-parse", "--revs-only", *arguments).split()
        except ToolError as error:
            if error.kind != "command_failed":
                raise
            return []

    def _find_prefix(self) -> str:
        stdout, stderr = bytearray(), bytearray()
        asking = ["rev-parse", "--is-inside-work-tree", "--show-prefix"]
        try:
            code = self._run(asking, stdout.extend, stderr.extend, LC_ALL="C")
        except ToolError as error:
            if error.kind != "not_found" or not self.root.is_dir():
                raise
            raise ToolError(
                "The git program is not on PATH. Ask the user to install it.", "not_configured"
            ) from error
        inside, _, prefix = os.fsdecode(bytes(stdout)).partition("\n")
        if inside == "false" or b"not a git repository" in stderr:
            raise ToolError(
                f"{self.root} is not in a git repository's work tree. "
                "To start one, run `git init` with shell.",
                "not_found",
            )
        self._check("rev-parse", code, stderr.decode(errors="replace"))
        return prefix.removesuffix("\n")

    def _run(
        self,
        arguments: Sequence[str],
        stdout: Sink,
        stderr: Sink | None = None,
        stdin: str | bytes = "",
        **variables: str,
    ) -> int | None:
        done = self._runner.run(
            ["git", *_OPTIONS, *arguments],
            cwd=self.root,
            stdout=stdout,
            stderr=stderr,
            stdin=stdin,
            variables={**self._variables, **variables},
        )
        if done.leftovers and done.code is not None:
            self.ctx.note(done.ended())
        return done.code

    def _check(self, command: str, code: int | None, text: str) -> None:
        if code is None:
            raise ToolError(
                f"git {command} ran past {self._runner.seconds:g} s, and was ended. Ask for less, "
                f"or run it with shell and a larger timeout_ms.\n{text}",
                "timeout",
            )
        if code:
            settings = self.ctx.settings
            self.ctx.notes += sandbox_notes(text, settings.writable is not None, settings.network)
            self.ctx.notes += advice_for(text)
            raise ToolError(f"git {command}: exit code {code}\n{text}", "command_failed")
