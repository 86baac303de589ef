"""Keeping denied files out of what is recorded, when it is written and again when it is read.

A denied file's name is replaced. The output of a command that names one is withheld, as is a
command that may write to one. In other output, a line that names one is withheld, with the rest of
its part of a diff. Names in free text are found word by word, so a command that reaches a denied
file by a variable or a script is not noticed.
"""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from glob import iglob
from itertools import islice
from typing import NamedTuple

from loom_tools.workspace.paths import PathRules

DENIED = "[a denied file]"
WITHHELD = "[withheld, because it is about a denied file]"

_WORD = re.compile(r"""[^\s'"`=:;,|&<>(){}\[\]]+""")
_QUOTED = re.compile(r"""(?<=")[^"\n]* [^"\n]*(?=")|(?<=')[^'\n]* [^'\n]*(?=')""")
_MAY_WRITE = re.compile(r">(?!&|\s*/dev/null)|<<|\b(?:tee|sed|perl)\b")
_HEADINGS = ("diff ", "==> ")
_LONGEST_NAME = 300
_MOST_MATCHES = 200


class Texts(NamedTuple):
    subject: str
    reason: str
    output: str


class Screen:
    """It remembers its answers, so make one for each batch or page."""

    def __init__(self, rules: PathRules) -> None:
        self._rules = rules
        self._root = str(rules.root)
        self.denies = lru_cache(maxsize=4096)(self._denies)
        self._is_denied_word = lru_cache(maxsize=4096)(self._names_a_denied_file)

    def __call__(
        self, texts: Texts, paths: Sequence[str] = (), folder: str = "", is_command: bool = False
    ) -> Texts:
        subject, reason, output = texts
        if denied := [path for path in paths if self.denies(path)]:
            for path in sorted(denied, key=len, reverse=True):
                subject = subject.replace(path, DENIED)
            if not is_command and reason:
                reason = "It is about a file that the deny rules match."
        subject = self._without_names(subject, folder)
        if is_command and DENIED in subject and _MAY_WRITE.search(subject):
            subject = f"{subject.split()[0]} … {DENIED}"
        is_about_one = bool(denied or DENIED in subject)
        if is_command and output and not is_about_one:
            is_about_one = self.denies(folder) or self._globs(subject, folder)
        output = WITHHELD if output and is_about_one else self._without_lines(output, folder)
        return Texts(subject, self._without_names(reason, folder), output)

    def label(self, text: str, is_command: bool = True) -> str:
        """What the history calls a change or a checkpoint."""
        return self(Texts(text, "", ""), is_command=is_command).subject

    def _denies(self, path: str, folder: str = "") -> bool:
        whole = os.path.normpath(os.path.join(self._root, folder, path))
        return self._rules.denies(self._rules.relative(whole))

    def _names_a_denied_file(self, word: str, folder: str) -> bool:
        word = word.rstrip(".?!").removeprefix("@")
        if not word or len(word) > _LONGEST_NAME or not self.denies(word, folder):
            return False
        # `item.key`, and a word that a rule has for a folder's name, are seldom files.
        is_doubtful = "/" not in word and ("." not in word or word.endswith(".key"))
        return not is_doubtful or os.path.lexists(os.path.join(self._root, folder, word))

    def _names_in(self, text: str, folder: str) -> list[str]:
        words = {*_WORD.findall(text), *_QUOTED.findall(text)}
        return [word for word in words if self._is_denied_word(word, folder)]

    def _without_names(self, text: str, folder: str) -> str:
        if not text or not (names := self._names_in(text, folder)):
            return text
        any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./-])(?:{any_name})(?![\w./-])", DENIED, text)

    def _globs(self, command: str, folder: str) -> bool:
        """Whether a glob in a command, such as `.en*`, matches a denied file in the project."""
        here = os.path.join(self._root, folder)
        for word in _WORD.findall(command):
            is_near = not word.startswith(("/", "..")) and "*" not in os.path.dirname(word)
            if "*" in word and is_near and "\0" not in word:
                matches = islice(iglob(word, root_dir=here), _MOST_MATCHES)
                if any(self.denies(match, folder) for match in matches):
                    return True
        return False

    def _without_lines(self, output: str, folder: str) -> str:
        plain = re.sub(r"(?m)^diff --git a/(.*) b/", r"diff \1 ", output)
        if not output or not self._names_in(plain, folder):
            return output
        kept: list[str] = []
        is_in_its_part = False
        for line, words in zip(output.split("\n"), plain.split("\n"), strict=True):
            names_one = bool(self._names_in(words, folder))
            if line.startswith(_HEADINGS):
                is_in_its_part = names_one
            if not (names_one or is_in_its_part):
                kept.append(line)
            elif kept[-1:] != [WITHHELD]:
                kept.append(WITHHELD)
        return "\n".join(kept)
