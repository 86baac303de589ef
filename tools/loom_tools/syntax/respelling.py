"""Valid syntax that a grammar lacks, respelled in terms that it has.

Each function keeps every offset, and is tried only on text that did not parse.
"""

import re
from collections.abc import Callable

from loom_tools.syntax.embedded import blank

_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(if|elif|elseif|else|endif)\b")


def first_branches(text: str) -> str:
    """Without `#if`, which may cut across a statement, and without its later branches."""
    lines = []
    skipping: list[bool] = []
    for line in text.split("\n"):
        if directive := _DIRECTIVE.match(line):
            if directive[1] == "if":
                skipping.append(False)
            elif not skipping:
                return text
            elif directive[1] == "endif":
                skipping.pop()
            else:
                skipping[-1] = True
        lines.append(blank(line) if directive or any(skipping) else line)
    return text if skipping else "\n".join(lines)


def typescript(text: str) -> str:
    """A generic call signature after a line with no `;`, variance, and `export type *`."""
    text = re.sub(r"(?m)(?<=[\w>\])}])(\s*\n[ \t]*)[ \t](?=<[^\n]*(?:>\(|$))", r";\1", text)
    text = _filled(r"(?<=[<,])\s*(?:in out|in|out)(?= +[A-Z])", " ", text)
    return _filled(r"(?<=\bexport )type(?= \*)", " ", text)


def kotlin(text: str) -> str:
    """A line that starts with a bracket, and a member that ends where its class does."""
    text = re.sub(r"(?<=[\w)\"])(\r?\n[ \t]*)[ \t](?=\()", r";\1", text)
    return _replaced(
        r"\b(?:class|object|interface)\b[^{\n]{0,200}\{.{0,400}[^\s;{] \}",
        lambda line: line[:-2] + ";}",
        text,
    )


def swift(text: str) -> str:
    """Raw identifiers, ownership and isolation words, `as? T ??`, and the empty tuple."""
    text = _replaced(r"(?<=func )`[^`\n]+`", lambda name: re.sub(r"\W", "_", name), text)
    text = _filled(
        r"\bnonisolated\((?:unsafe|nonsending)\)|@_\w+\b(?!\()|~(?=Copyable|Escapable)"
        r"|(?<=[:=(,>] )(?:copy|consume|sending|borrowing|consuming|isolated|unsafe)(?= [\w(@\[])"
        r"|(?<=\bthrows)\([\w. ]+\)",
        " ",
        text,
    )
    text = re.sub(r"(\bas\? [\w.:\[\] ]{1,80} )\?\?", r"\1||", text)
    return re.sub(r"(\breturn |[=:,] |\()\(\)(?! *(?:->|async|throws))", r"\1[]", text)


def bash(text: str) -> str:
    """Extended globs, the regex after `=~`, and a number's base."""
    text = _filled(r"(?<= =~ ).{1,400}?(?= +(?:\]\]|&&|\|\|))", "x", text)
    for _ in range(3):  # They nest.
        text = _filled(r"(?<![$\\])[@?*+!]\((?:\\.|[^()\s])+\)", "x", text)
    return _filled(r"\b\d+#(?=\$)", " ", text)


def _filled(pattern: str, filler: str, text: str) -> str:
    return _replaced(pattern, lambda found: re.sub(".", filler, found), text)


def _replaced(pattern: str, change: Callable[[str], str], text: str) -> str:
    return re.sub(pattern, lambda found: change(found[0]), text)
