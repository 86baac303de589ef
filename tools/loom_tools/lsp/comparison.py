"""Which errors a change introduced. One that moved, or was only reworded by a rename, is old."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import PurePath

from loom_tools.lsp.diagnostics import Problem

Texts = Mapping[str, str | None]
"""The texts of the changed files, by the names in their problems. None stands for no file."""

_LINE_END = re.compile(r"\r\n|\r|\n")
_WORD = re.compile(r"\w+")
_PLACE = re.compile(r"(?:(?<=:)|(?<=line ))\d+")
"""A line or column that a message names."""
_NO_MODULE = re.compile(r"Cannot resolve imported module `|Module `[^`]*` has no member `")
_QUOTED = re.compile(r"`[^`]*`")


class _Side:
    """The project on one side of the change."""

    def __init__(self, texts: Texts) -> None:
        self.lines = {name: _LINE_END.split(text or "") for name, text in texts.items()}

        self.respelled: dict[str, str] = {}
        """How to write some words so that they compare with the other side's."""

    def source(self, problem: Problem) -> str:
        return "".join(self.lines.get(problem.path, [])[problem.line - 1 : problem.line]).strip()

    def from_end(self, problem: Problem) -> int:
        return len(self.lines.get(problem.path, [])) - problem.line

    def gist(self, text: str) -> str:
        return _WORD.sub(lambda word: self.respelled.get(word[0], word[0]), _PLACE.sub("", text))

    def fixed_place(self, problem: Problem) -> tuple[str, int] | None:
        """An error in a file that did not change cannot have moved."""
        return None if problem.path in self.lines else (problem.path, problem.line)


def introduced(
    before: Sequence[Problem],
    after: Sequence[Problem],
    old_texts: Texts,
    new_texts: Texts,
    renamed: Mapping[str, str] = {},
) -> list[Problem]:
    """The problems in `after` that are left when each in `before` has been paired with its like.

    The surest pairs are made first, so that of two equal errors the one just written is left.
    `renamed` has new names by old, where the caller knows them.
    """
    old, new = _Side(old_texts), _Side(new_texts)
    new.respelled = dict.fromkeys(_moved(old_texts, new_texts), "_")
    old.respelled = {**_renamed(old, new, before), **renamed, **new.respelled}
    likenesses: list[Callable[[Problem, _Side], Hashable]] = [
        lambda it, side: (it.path, it.message, side.source(it), it.line),
        lambda it, side: (it.path, it.message, side.source(it), side.from_end(it)),
        lambda it, side: (it.path, it.message, side.source(it)),
        # Its line went from one changed file to another.
        lambda it, side: (side.gist(it.message), side.gist(side.source(it))),
        lambda it, side: (it.path, side.gist(it.message)),
    ]
    for likeness in likenesses:
        old_keys = [(it.code, old.fixed_place(it), likeness(it, old)) for it in before]
        new_keys = [(it.code, new.fixed_place(it), likeness(it, new)) for it in after]
        before, after = _unpaired(before, old_keys, new_keys), _unpaired(after, new_keys, old_keys)
    return list(after)


def blames_absence(problem: Problem, gone: Sequence[str]) -> bool:
    """Whether this is ty's way to say that one of these files, or its package, is not there."""
    if not _NO_MODULE.match(problem.message):
        return False
    dotted = "/".join(_WORD.findall(" ".join(_QUOTED.findall(problem.message)[:2])))
    modules = (PurePath(path).with_suffix("").as_posix() for path in gone)
    return any(each.removesuffix("/__init__").endswith(f"/{dotted}") for each in modules)


def _unpaired(
    problems: Sequence[Problem], keys: Sequence[Hashable], others: Sequence[Hashable]
) -> list[Problem]:
    spare, left = Counter(others), []
    for problem, key in zip(problems, keys, strict=True):
        spare[key] -= 1
        if spare[key] < 0:
            left.append(problem)
    return left


def _renamed(old: _Side, new: _Side, before: Sequence[Problem]) -> dict[str, str]:
    """New names by old, from the lines that were sound and in which one name became another.

    A line that had an error is left out, or a typo replaced by another would pass as a rename.
    """
    faulty = {(each.path, each.line) for each in before}
    names: dict[str, str] = {}
    for path, lines in old.lines.items():
        if len(lines) != len(new.lines[path]):
            continue
        for number, (was, now) in enumerate(zip(lines, new.lines[path], strict=True), 1):
            if was == now or (path, number) in faulty or _WORD.split(was) != _WORD.split(now):
                continue
            pairs = zip(_WORD.findall(was), _WORD.findall(now), strict=True)
            if len(swaps := {pair for pair in pairs if pair[0] != pair[1]}) == 1:
                names.update(pair for pair in swaps if pair[0].isidentifier())
    return names


def _moved(old_texts: Texts, new_texts: Texts) -> set[str]:
    """The words that are in the paths of the files that went, or of those that came, not both."""
    came, went = (
        {word for path, text in texts.items() if text is None for word in _WORD.findall(path)}
        for texts in (old_texts, new_texts)
    )
    return came ^ went if came and went else set()
