"""The streams that the transports and the gateway hand to the SDK."""

from typing import Any

from anyio.abc import ObjectReceiveStream


class Stream(ObjectReceiveStream[Any]):
    """A stream of messages as the SDK expects one. A subclass supplies `receive`."""

    async def aclose(self) -> None:
        """Whoever opened what lies beneath closes it."""
