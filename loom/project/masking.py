"""Masking the secrets in free text, such as a command or its output. It is a guess.

A secret is known by its value, if a variable that looks secret holds it; by the name before it, as
in `TOKEN=x`, `--password x` or `"api_key": "x"`; or by its shape. Git's hashes have no such shape.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from loom.project.secret_names import SECRET_NAME

Mask = Callable[[str], str]

MASK = "***"
_SHORTEST_VALUE = 6

_SHAPES = re.compile(
    r"://([^/\s]{1,500})@"
    r"|\b[Bb]earer +([\w.~+/=-]{8,})"
    r"|(?<!\S)(?:-u|--user)[ =]?['\"]?[^\s:]{1,100}:(?!\d+\b|\$)([^\s'\"]+)"
    r"|\b((?:[sprw]k|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|npm|pypi|whsec)[-_]"
    r"(?=[a-z_-]{0,40}[A-Z\d]|[a-z]{20})[\w-]{12,}"
    r"|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|eyJ[\w.-]{20,})"
    r"|\b(?i:pass(?:word|phrase)|secret|token|api key) is:? ['\"`]?"
    r"((?=[^\s\d]{0,40}\d)[^\s'\"`,]{6,})"
    r"|PRIVATE KEY(?: BLOCK)?-----\s*+((?s:.+?))(?=\s?-----END|\Z)"
)
_AFTER_A_NAME = re.compile(
    r"""[\w-]{0,40}+(?:\\?["'])?(?P<sign>[ ]?[=:](?![=:])[ ]?|[ ]++(?!-))
    (?:(?i:bearer|basic|token)[ ]+)?
    (?:\\?"(?P<double>[^"\n]+?)\\?"|'(?P<single>[^'\n]+)'|["']?(?P<bare>[^\s"'&;]+))""",
    re.VERBOSE,
)
_NAME_SO_FAR = re.compile(r"[\w-]*\Z")
_EVERYDAY_WORDS = ("key", "pass", "sig", "signature")


class Masker:
    def __init__(self, variables: Iterable[tuple[str, str]] = ()) -> None:
        """`variables` are names and values. Those that look secret are masked wherever they are."""
        values = {value for name, value in variables if _is_secret(name, value)}
        self._values = sorted(values, key=len, reverse=True)

    def known(self, text: str) -> str:
        """With only the variables' values masked."""
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def __call__(self, text: str) -> str:
        text = self.known(text)
        pieces: list[str] = []
        done = 0
        for start, end in _spans(text):
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        return "".join(pieces) + text[done:]


def without_secrets_of(command: str, output: str) -> str:
    """A command may print, with no name before it, a secret that it was given by name."""
    values = {command[start:end] for start, end in _spans(command)}
    return Masker(("secret", value) for value in values).known(output)


def _spans(text: str) -> list[tuple[int, int]]:
    shaped = (found.span(found.lastindex or 0) for found in _SHAPES.finditer(text))
    return sorted([*shaped, *_named(text)])


def _is_secret(name: str, value: str) -> bool:
    """PWD and SSH_AUTH_SOCK have such names, but hold paths. A setting may name a variable."""
    is_elsewhere = value.startswith(("/", "~/", "${"))
    return len(value) >= _SHORTEST_VALUE and not is_elsewhere and bool(SECRET_NAME.search(name))


def _named(text: str) -> Iterator[tuple[int, int]]:
    """Where the values are that follow a secret's name."""
    done = 0
    for word in SECRET_NAME.finditer(text):
        if word.start() < done or not (found := _AFTER_A_NAME.match(text, word.end())):
            continue
        before = _NAME_SO_FAR.search(text, max(0, word.start() - 40), word.start())
        name, sign = (before[0] if before else "") + word[0], found["sign"].strip()
        group = found.lastgroup or "bare"
        value = found[group]
        if not sign and not name.startswith("-"):
            continue
        if name.lower() in _EVERYDAY_WORDS and not (len(value) >= 16 and re.search(r"\d", value)):
            continue  # As in `sorted(key=len)` and `--- PASS: TestSum`.
        is_prose = sign == ":" and group == "bare" and len(value) < _SHORTEST_VALUE
        if not (is_prose or value.startswith("$") or value.lower() in ("true", "false")):
            done = found.end(group)
            yield found.span(group)
