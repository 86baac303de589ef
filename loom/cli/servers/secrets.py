"""Values in a server's settings that look like literal secrets. It is a guess, by name and form."""

import json
import re
from collections.abc import Iterable, Iterator

from loom.cli.servers.configured import ServerTable

_MASK = "***"
_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials?|key|cookie|authorization"
    r"|(?<![a-z])(?:auth|pat|pass|pwd|sig|signature))(?![a-z])(?![-_]?(?:file|path|dir|url))"
)
_VARIABLE = re.compile(r"\$\{\w+(?::-([^}]*))?\}")
_SCHEME = re.compile(r"(?i)\A(?:bearer|basic|token)\s+")
_PAIR = re.compile(r"""(?<![\w-])(?=([\w-]+)(?:=([^&\s]+)|"?:\s*"([^"]+)|: ?([^-/].*)))""")
_SECRET_FORMS = re.compile(
    r"://(?:[^/:@\s]*:)?([^/\s]+)@"
    r"|\b(?i:bearer) +(\S+)"
    r"|\b((?:sk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{12,}|AKIA\w{16}|eyJ[\w.-]{20,})"
    r"|\b((?=[A-Za-z]*\d)[A-Za-z0-9]{32,})\b"
)


def places(entry: ServerTable) -> list[str]:
    """The fields of an entry that hold a secret, such as `env.API_KEY`."""
    return list(
        dict.fromkeys(place for place, key, text in _texts(entry) if _secrets_in(key, text))
    )


def masked(entry: ServerTable) -> ServerTable:
    def mask(key: str, text: str) -> str:
        return _without(text, _secrets_in(key, text))

    shown = dict(entry)
    for field, value in entry.items():
        if field in ("env", "headers"):
            shown[field] = {key: mask(key, text) for key, text in value.items()}
        elif field == "args":
            shown[field] = [mask(key, text) for key, text in _arguments(value)]
        elif field in ("command", "url"):
            shown[field] = mask("", value)
    return shown


def hidden(text: str, entries: Iterable[ServerTable]) -> str:
    """Any text, without the secrets of these servers."""
    found = [
        s for entry in entries for _, key, value in _texts(entry) for s in _secrets_in(key, value)
    ]
    return _without(text, found + [json.dumps(each, ensure_ascii=False)[1:-1] for each in found])


def _texts(entry: ServerTable) -> Iterator[tuple[str, str, str]]:
    """Each text's place, the name that it is given under, and the text."""
    yield from ((field, "", entry.get(field) or "") for field in ("command", "url"))
    yield from (("args", key, text) for key, text in _arguments(entry.get("args", [])))
    for field in "env", "headers":
        yield from ((f"{field}.{key}", key, text) for key, text in entry.get(field, {}).items())


def _arguments(words: list[str]) -> Iterator[tuple[str, str]]:
    for before, word in zip(["", *words], words, strict=False):
        is_value = before.startswith("-") and "=" not in before and not word.startswith("-")
        yield before if is_value else "", word


def _secrets_in(key: str, text: str) -> list[str]:
    values = [text] if _SECRET_NAME.search(key) else []
    values += ["".join(rest) for name, *rest in _PAIR.findall(text) if _SECRET_NAME.search(name)]
    values += ["".join(groups) for groups in _SECRET_FORMS.findall(text)]
    # Splitting leaves what lies between the variables, and their defaults.
    parts = (part for value in values for part in _VARIABLE.split(_SCHEME.sub("", value)))
    return [p for p in parts if p and re.search(r"\w", p) and p.lower() not in ("true", "false")]


def _without(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return text
