"""Which files a shell command shows, since a model also reads with `cat` or `sed -n`.

Only plain cases are known. A miss costs a reminder or a refusal, but a wrong guess would refuse an
innocent command, so whatever is unclear counts as no file.

Each part of a chain with `&&`, `;` or `|` counts, after a plain `cd` too. These do not: a program
behind `sudo`, `xargs` or `sh -c`, a filter with an unknown option such as `grep -q`, the files
under a folder, a part that is sent to a file, whatever follows `(`, `$(` or `<<`, and a name with a
variable or a wildcard.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

_LONGEST = 10_000
_PRINTERS = {"cat", "head", "tail", "nl", "less", "more"}
_FILTERS = {"sed", "grep", "rg"}
"""Their first operand is a script or a pattern."""
_PLAIN_OPTION = re.compile(
    r"-[EFHRSchilnorvw]*([ABCm]\d+)?|--(line-number|ignore-case|fixed-strings|hidden|[a-z-]+=.*)"
)
"""A filter's options that take no further word, so that its operands can be told from values."""
_WITH_A_VALUE = {"-A", "-B", "-C", "-m", "-g", "-t", "--glob", "--type"}
_SEPARATORS = ";&|\n"


def shown_files(command: str) -> list[str]:
    """The paths, each absolute or relative to the folder that the command starts in."""
    folder, found = "", []
    for program, *words in _simple_commands(command):
        operands = [word for word in words if not word.startswith("-")]
        if program in ("cd", "pushd", "popd"):
            if len(operands) != 1 or "$" in operands[0]:
                break
            folder = os.path.join(folder, operands[0])
        if program in _FILTERS:
            operands = _filtered_files(words)
        elif program not in _PRINTERS:
            continue
        named = [word for word in operands if not (word.isdigit() or set(word) & set("$*?`"))]
        found += [os.path.join(folder, word) for word in named]
    return list(dict.fromkeys(found))


def _filtered_files(words: list[str]) -> list[str]:
    """The operands after a filter's script or pattern, or none if an option is not known."""
    operands, has_script, rest = [], False, iter(words)
    for word in rest:
        if word == "-e" or word in _WITH_A_VALUE:
            has_script |= word == "-e"
            next(rest, None)
        elif not word.startswith("-"):
            operands.append(word)
        elif not _PLAIN_OPTION.fullmatch(word):
            return []
    return operands if has_script else operands[1:]


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each command that is not sent to a file, until a comment, `<<` or `(`."""
    if len(command) > _LONGEST:
        return
    line = command.replace("\\\n", "").replace(" 2>/dev/null", "").replace(" 2>&1", "") + "\n"
    lexer = shlex.shlex(line, posix=True, punctuation_chars=f"{_SEPARATORS}<>()")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words: list[str] = []
    with suppress(ValueError):  # A quote is not closed.
        for word in lexer:
            if word.startswith(("<<", "(", "#")):
                return
            if not word or word.strip(_SEPARATORS):
                words.append(word)
                continue
            if words and not any(each.startswith((">", "&>")) for each in words):
                yield [each for each in words if each != "<"] or words
            words = []
