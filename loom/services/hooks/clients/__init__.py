"""One adapter for each client: `read` turns its event into Loom's, and `write` the answer back.

No adapter ever says "allow", which some clients take for the user's approval.
"""

import json
from typing import Protocol

from loom.services.hooks.clients import claude_code, codex, cursor, gemini, opencode
from loom.services.hooks.event import Answer, Data, Event
from loom.services.hooks.outcomes import outcome_of


class Adapter(Protocol):
    def read(self, data: Data) -> Event | None: ...

    def write(self, data: Data, answer: Answer) -> Data: ...


ADAPTERS: dict[str, Adapter] = {
    "claude-code": claude_code,
    "codex": codex,
    "cursor": cursor,
    "gemini": gemini,
    "opencode": opencode,
}


class Received:
    """What a client sent. Its `event` is None if that is garbage, or nothing that Loom acts on."""

    def __init__(self, client: str, raw: bytes) -> None:
        self.client = client
        try:
            data = json.loads(raw.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            data = None
        self._data: Data = data if isinstance(data, dict) else {}
        self.event = ADAPTERS[client].read(self._data) if client in ADAPTERS else None
        if self.event and self.event.moment == "after":
            self.event = self.event._replace(outcome=outcome_of(client, self.event, self._data))

    def output(self, answer: Answer) -> bytes:
        """What the hook prints."""
        if not any(answer):
            return b""
        return json.dumps(ADAPTERS[self.client].write(self._data, answer)).encode()
