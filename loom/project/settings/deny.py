"""The deny rules, as one regex over project-relative paths."""

from functools import lru_cache

from loom.errors import SettingsError
from loom_tools.workspace.globs import translate

_DEFAULTS = (
    r"(?s:(?:.*/)?+(?:"
    r"\.env(?:\.(?!(?:[^/]*\.)?(?:example|sample|template|dist)\Z)[^/]*)?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?"
    r"|[^/]*\.(?:key|p12|pfx|jks|keystore|ppk)"
    r"|[^/]*(?:key|private)[^/]*\.pem"
    r")\Z)"
)


@lru_cache(maxsize=8)
def deny_regex(patterns: tuple[str, ...]) -> str:
    """As in .gitignore, a glob without `/` matches at any depth, and a folder covers its files."""
    regexes = [_DEFAULTS]
    for pattern in patterns:
        bare = pattern.rstrip("/").removeprefix("./")
        anchored = bare.lstrip("/") if "/" in pattern.rstrip("/") else f"**/{bare}"
        if not bare or pattern.startswith("!"):
            raise SettingsError(
                f"workspace.deny: {pattern!r} denies nothing. Rules only add up: give a glob, "
                'such as "secrets/**".'
            )
        try:
            regexes += translate([anchored, f"{anchored}/**"])
        except ValueError as error:
            raise SettingsError(f"workspace.deny: {pattern!r} is unusable: {error}.") from error
    return "|".join(regexes)
