"""The strings that every match of an RE2 pattern must contain.

A pattern is read as a row of steps. A step either spells one of a few known strings or is a gap,
of which at most a `Need` is known. Neighbouring steps multiply out into longer strings. Reading
anything as a gap is always safe.
"""

import re
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from loom_tools.finding.pattern import TOKEN, compile_pattern

_MOST_SPELLINGS = 16
_MOST_STEPS = 200
_LONGEST_PATTERN = 2000
_DEEPEST = 8
_SHORTEST_CLUE = 3
_MOST_CLUES = 3
_SHORTEST_FOUND = 5
"""Python's own search skips ahead by up to a text's length. From this length on, it beats RE2."""

_TOKEN = r"(?s)\(\?P?<[^>]*>|\(\?[imsU-]*[:)]|(?:[*+?]|\{[\d,]+\})\??|" + TOKEN.removeprefix("(?s)")
_COUNT = r"\{(0|[1-9][0-9]{0,3})(,(0|[1-9][0-9]{0,3})?)?\}\??"
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_EMPTY_WIDTH = {"^", "$", r"\A", r"\z", r"\b", r"\B"}
_UNINDEXED = "[\0\n\ud800-\udfff\ufeff\ufffd-\uffff]"
"""Characters that folding, decoding or SQLite may turn into others."""


class Group(NamedTuple):
    """All of `parts`, or with `either` at least one."""

    either: bool
    parts: tuple["Need", ...]


Need: TypeAlias = str | Group
"""A string is one that the text must contain: as it is, or after `fold_case` if case is ignored."""
_Step: TypeAlias = frozenset[str] | Group

NOTHING = Group(False, ())
_EMPTY = frozenset({""})


class _Unsure(Exception):
    """RE2 may read the pattern in another way, or it is too deep to be worth reading."""


def fold_case(text: bytes) -> bytes:
    """UTF-8 with one spelling for each ASCII letter and whatever RE2 folds together with it."""
    text = text.lower()
    if text.isascii():
        return text
    return text.replace("\u212a".encode(), b"k").replace("\u017f".encode(), b"s")


def required_literals(pattern: str, *, literal: bool, ignore_case: bool) -> Need:
    """What a line holds if it matches `pattern`, which `compile_pattern` has accepted."""
    if literal:
        return _need(_character(c, ignore_case) for c in pattern[:_MOST_STEPS])
    # In [+-[:word:]] the range ends at the bracket, so the class ends before its token does.
    if len(pattern) > _LONGEST_PATTERN or "-[:" in pattern:
        return NOTHING
    any_case = _any_case(pattern, ignore_case)
    try:
        return _need(_group(iter(re.findall(_TOKEN, pattern)), any_case, 0))
    except _Unsure:
        return NOTHING


def clue_test(pattern: str, *, literal: bool, ignore_case: bool) -> Callable[[bytes], object]:
    """A quick test for a few literals, which any UTF-8 text that matches `pattern` passes.

    No literal holds a line feed, so the text may have either kind of line end.
    """
    texts = _best_clues(required_literals(pattern, literal=literal, ignore_case=ignore_case))
    any_case = ignore_case if literal else _any_case(pattern, ignore_case)
    tests = [_holds(text, any_case) for text in texts]
    if len(tests) == 1:
        return tests[0]
    return lambda data: not tests or any(test(data) for test in tests)


def _holds(text: str, any_case: bool) -> Callable[[bytes], object]:
    if not any_case and len(wanted := text.encode()) >= _SHORTEST_FOUND:
        return lambda data: data.find(wanted) >= 0
    search = compile_pattern(text, literal=True, ignore_case=any_case).search
    return lambda data: search(data, 0, len(data))


def _best_clues(need: Need) -> list[str]:
    if isinstance(need, str):
        return [need] if len(need) >= _SHORTEST_CLUE else []
    choices = list(map(_best_clues, need.parts))
    if need.either:
        texts = [text for choice in choices for text in choice]
        return texts if all(choices) and len(texts) <= _MOST_CLUES else []
    return max(filter(None, choices), key=lambda c: min(map(len, c)) / len(c), default=[])


def _any_case(pattern: str, ignore_case: bool) -> bool:
    """Whether any part of the pattern may ignore case."""
    return ignore_case or bool(re.search(r"\(\?[msU-]*i", pattern))


def _group(tokens: Iterator[str], any_case: bool, depth: int) -> list[_Step]:
    """Read up to the closing parenthesis, or the end."""
    if depth > _DEEPEST:
        raise _Unsure
    branches: list[list[list[_Step]]] = [[]]
    for token in tokens:
        atoms = branches[-1]
        if token == ")":
            break
        if token == "|":
            branches.append([])
        elif token[0] == "(":
            if token[-1] != ")":  # Bare flags are no atom: a(?i)* repeats the a.
                atoms.append(_group(tokens, any_case, depth + 1))
        elif token[0] in "*+?{" and token != "{":
            if not atoms:
                raise _Unsure
            atoms[-1] = _repeat(atoms[-1], *_bounds(token))
        elif token.startswith(r"\Q"):
            atoms += [[_character(c, any_case)] for c in token[2:].removesuffix(r"\E")]
        else:
            atoms.append([_atom(token, any_case)])
    return _either([[step for atom in atoms for step in atom] for atoms in branches])


def _bounds(token: str) -> tuple[int, int | None]:
    if token[0] in _REPEATS:
        return _REPEATS[token[0]]
    if not (count := re.fullmatch(_COUNT, token)):
        raise _Unsure
    most = count[3] if count[2] else count[1]
    return int(count[1]), int(most) if most else None


def _repeat(row: list[_Step], least: int, most: int | None) -> list[_Step]:
    if not least:
        return _either([row, []]) if most == 1 else [NOTHING]
    if len(row) * 7 > _MOST_STEPS:
        return [Group(False, (_need(row),))]
    if least == most and least <= 3:
        return row * least
    # The two ends may be the same text, which is safe because nothing joins across a gap.
    end = row * min(least, 3)
    return [*end, NOTHING, *end]


def _either(rows: list[list[_Step]]) -> list[_Step]:
    if len(rows) == 1:
        return rows[0]
    spellings: set[str] = set()
    for row in rows:
        known = _spellings(row)
        if known is None or len(spellings | known) > _MOST_SPELLINGS:
            return [Group(True, tuple(dict.fromkeys(map(_need, rows))))]
        spellings |= known
    return [frozenset(spellings)]


def _spellings(row: list[_Step]) -> frozenset[str] | None:
    """Every string that the row matches, if they are few."""
    run = _EMPTY
    for step in row:
        if isinstance(step, Group) or len(run) * len(step) > _MOST_SPELLINGS:
            return None
        run = frozenset(left + right for left in run for right in step)
    return run


def _need(row: Iterable[_Step]) -> Need:
    parts: list[Need] = []
    run = _EMPTY
    for step in (*row, NOTHING):
        if isinstance(step, Group):
            parts += [_one_of(run), step]
            run = _EMPTY
            continue
        if len(run) * len(step) > _MOST_SPELLINGS:
            parts.append(_one_of(run))
            run = frozenset(text[-2:] for text in run)
            if len(run) * len(step) > _MOST_SPELLINGS:
                run = _EMPTY
        run = frozenset(left + right for left in run for right in step)
    kept = tuple(part for part in dict.fromkeys(parts) if part != NOTHING)
    return kept[0] if len(kept) == 1 else Group(False, kept)


def _one_of(texts: frozenset[str]) -> Need:
    if "" in texts:
        return NOTHING
    return Group(True, tuple(sorted(texts))) if len(texts) > 1 else min(texts)


def _atom(token: str, any_case: bool) -> _Step:
    if token in _EMPTY_WIDTH:
        return _EMPTY
    if token[0] == "[":
        return _class(token[1:-1], any_case)
    if code := re.fullmatch(r"\\x\{?([0-9a-fA-F]+)\}?", token):
        return _character(chr(int(code[1], 16)), any_case)
    if token == "." or (token[0] == "\\" and token[1].isalnum()):
        return NOTHING
    return _character(token[-1], any_case)


def _class(members: str, any_case: bool) -> _Step:
    """Only a short list of plain characters is known."""
    if len(members) > _MOST_SPELLINGS or re.search(r"^\^|[][\\]|.-.", members, re.DOTALL):
        return NOTHING
    return _either([[_character(member, any_case)] for member in members])[0]


def _character(character: str, any_case: bool) -> _Step:
    if re.match(_UNINDEXED, character):
        return NOTHING
    if not any_case:
        return frozenset(character)
    forms = character if character.isascii() else _cases(character)
    return frozenset(fold_case(form.encode()).decode() for form in forms)


@lru_cache(1024)
def _cases(character: str) -> str:
    """The character in every case. RE2 is asked, because its Unicode may be newer than Python's."""
    search = compile_pattern(character, literal=True, ignore_case=True).search
    alphabet, forms, position = _alphabet(), character, 0
    while match := search(alphabet, position, len(alphabet)):
        position = match.start() + 1
        forms += alphabet[position - 1 : position + 3].decode(errors="ignore")[0]
    return forms


@lru_cache(1)
def _alphabet() -> bytes:
    """Unicode's first two planes. The others are kept for characters that have no case."""
    codes = array("I", range(0x20000)).tobytes()
    return codes.decode(f"utf-32-{sys.byteorder[0]}e", "ignore").encode()
