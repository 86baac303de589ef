"""Which file `core.excludesFile` names, wherever in git's settings it is set."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from loom_tools.system.git import ask_git
from loom_tools.system.git_layout import find_layout

_INCLUDE = re.compile(r'(?im)(?:^|\])[ \t]*path[ \t]*=[ \t]*(?:"([^"\n]*)"|([^#;\n]*))')
_MOST_FILES = 100
_SECONDS = 5

_answers: dict[Path, tuple[object, str]] = {}
"""What git said for a project, and the settings that it said it of."""


def global_ignore_file(root: Path) -> str | None:
    """The file, which need not exist. None if git cannot be asked.

    Only git knows which includes apply. It is asked when a setting mentions the key, and again
    when the settings have changed.
    """
    texts = {path: _text(path) for path in config_inputs(root, os.environ)}
    variables = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG")}
    usual = f"{_settings_folder(os.environ)}/ignore"
    if not any("excludesfile" in text.lower() for text in (*texts.values(), *variables.values())):
        return usual
    if (known := _answers.get(root)) and known[0] == (texts, variables):
        return known[1]
    asking = ["config", "-z", "--type=path", f"--default={usual}", "--get", "core.excludesFile"]
    if (answer := ask_git(asking, root, os.environ, _SECONDS)) is None:
        return None
    layout = find_layout(root)
    path = os.path.join(layout.top if layout else root, answer.removesuffix("\0"))
    _answers[root] = (texts, variables), path
    return path


@contextmanager
def anchored_for_walker(path: str | None, root: Path) -> Iterator[list[str]]:
    """The file of global rules, if there is one, or a copy of it for making a walker of `root`.

    Git anchors a rule such as `/build` at the repository's top. The walker anchors it at the
    current folder, or takes it for an absolute path if `root` lies elsewhere.
    """
    if not (path and (text := _text(path))):
        yield []
        return
    layout = find_layout(root)
    top = Path(layout.top) if layout else root
    with ExitStack() as stack:
        with suppress(OSError):
            rules = text.removeprefix("\ufeff").splitlines()
            here = Path.cwd()
            moved = [new for rule in rules for new in _moved(rule, top, root, here)]
            if here != top and moved != rules:
                from tempfile import NamedTemporaryFile

                copy = stack.enter_context(NamedTemporaryFile(buffering=0))
                copy.write(os.fsencode("\n".join(moved)))
                path = copy.name
        yield [path]


def _moved(rule: str, top: Path, root: Path, here: Path) -> list[str]:
    """Rules that mean to a walker in the folder `here` what `rule` means at `top`."""
    sign, glob = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
    if rule.startswith("#") or "/" not in glob.rstrip().rstrip("/") or glob.startswith("**/"):
        return [rule]
    glob = glob.removeprefix("/")
    if root.is_relative_to(here) and here.is_relative_to(top):
        globs = [glob]
        for folder in here.relative_to(top).parts:
            globs = [rest for each in globs for rest in _below(each, folder)]
        return [f"{sign}/{each}" for each in globs]
    way = top.relative_to(here) if top.is_relative_to(here) else top
    quoted = re.sub(r"[][*?{}\\]", r"\\\g<0>", str(way))
    return [f"{sign}/{quoted}/{glob}"]


def _below(glob: str, folder: str) -> list[str]:
    """What is left of an anchored glob inside a folder that lies at its anchor."""
    first, _, rest = glob.partition("/")
    if first == "**":
        return [glob, *(_below(rest, folder) if rest else ())]
    return [rest or "**"] if fnmatchcase(folder, first) else []


def config_inputs(root: Path, environment: Mapping[str, str]) -> Iterator[str]:
    """The files that git's settings may depend on, whatever an include's condition. Not all exist.

    Each is yielded before it is read, so that it can be stamped first.
    """
    paths = [os.path.expanduser("~/.gitconfig"), f"{_settings_folder(environment)}/config"]
    paths += ["/etc/gitconfig"]
    paths += filter(None, map(environment.get, ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")))
    if layout := find_layout(root):
        paths += [f"{layout.common}/config", f"{layout.own}/config.worktree"]
    for path in paths:
        yield path
        text = _text(path)
        if layout and "onbranch:" in text:
            yield f"{layout.own}/HEAD"
        for quoted, bare in _INCLUDE.findall(text):
            included = os.path.join(
                os.path.dirname(path), os.path.expanduser(quoted or bare.strip())
            )
            if included not in paths and len(paths) < _MOST_FILES:
                paths.append(included)


def _settings_folder(environment: Mapping[str, str]) -> str:
    return f"{environment.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git"


def _text(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            return os.fsdecode(Path(path).read_bytes())
    return ""
