"""Who made a call, and what they are limited to."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self


class Caller(NamedTuple):
    """The holder of a named token, or of one that a verifier accepted. It never has the token."""

    name: str
    read_only: bool = False
    tools: Sequence[str] | None = None
    """The names or globs of all that it may call. None stands for every tool."""
    scopes: Sequence[str] = ()
    claims: Mapping[str, Any] = {}
    realm: str = ""
    """What tells it from another of its name: for a verified token, its issuer and its client."""

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        name, read_only, tools, scopes, *rest = fields
        return cls(name, read_only, None if tools is None else tuple(tools), tuple(scopes), *rest)

    @property
    def identity(self) -> str:
        """What owns its sessions and jobs. A renewed token has the same."""
        return ascii((self.name, self.realm))

    @property
    def is_limited(self) -> bool:
        return self.read_only or self.tools is not None

    def is_given(self, tool: str) -> bool:
        """Whether `tools` covers this name."""
        from fnmatch import fnmatchcase

        return self.tools is None or any(fnmatchcase(tool, each) for each in self.tools)


def identity_of(caller: Caller | None) -> str | None:
    return caller.identity if caller else None
