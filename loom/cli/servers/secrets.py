"""Values in a server's settings that look like literal secrets. It is a guess, by name and form."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from loom.cli.servers.configured import ServerTable
from loom.project.secret_names import SECRET_NAME

_MASK = "***"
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
    return [place for place, found in _examined(entry)[1].items() if found]


def masked(entry: ServerTable) -> ServerTable:
    return _examined(entry)[0]


def hidden(text: str, entries: Iterable[ServerTable]) -> str:
    """Any text, without the secrets of these servers."""
    found = [s for entry in entries for held in _examined(entry)[1].values() for s in held]
    return _without(text, found + [json.dumps(each, ensure_ascii=False)[1:-1] for each in found])


def _examined(entry: ServerTable) -> tuple[ServerTable, dict[str, list[str]]]:
    """The entry with its secrets masked, and those secrets by their places."""
    shown, found = dict(entry), defaultdict[str, list[str]](list)

    def mask(place: str, key: str, text: str) -> str:
        found[place] += (secrets := _secrets_in(key, text))
        return _without(text, secrets)

    for field in filter(entry.get, ("command", "url", "args", "env", "headers")):
        value = entry[field]
        if field in ("env", "headers"):
            shown[field] = {key: mask(f"{field}.{key}", key, text) for key, text in value.items()}
        elif field == "args":
            shown[field] = [mask(field, key, text) for key, text in _arguments(value)]
        else:
            shown[field] = mask(field, "", value)
    if secret := entry.get("oauth", {}).get("client_secret"):
        masked_secret = mask("oauth.client_secret", "secret", secret)
        shown["oauth"] = entry["oauth"] | {"client_secret": masked_secret}
    return shown, found


def _arguments(words: list[str]) -> Iterator[tuple[str, str]]:
    for before, word in zip(["", *words], words, strict=False):
        is_value = before.startswith("-") and "=" not in before and not word.startswith("-")
        yield before if is_value else "", word


def _secrets_in(key: str, text: str) -> list[str]:
    values = [text] if SECRET_NAME.search(key) else []
    values += ["".join(rest) for name, *rest in _PAIR.findall(text) if SECRET_NAME.search(name)]
    values += ["".join(groups) for groups in _SECRET_FORMS.findall(text)]
    # Splitting leaves what lies between the variables, and their defaults.
    parts = (part for value in values for part in _VARIABLE.split(_SCHEME.sub("", value)))
    return [p for p in parts if p and re.search(r"\w", p) and p.lower() not in ("true", "false")]


def _without(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return text
