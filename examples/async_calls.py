"""A server in the background of an asyncio program, which calls it directly."""

import asyncio

from loom import Server


def shout(text: str) -> str:
    """Raise your voice."""
    return text.upper()


async def main() -> None:
    async with Server(tools=[shout]).start() as running:
        calls = [running.acall("shout", text=word) for word in ("a", "b")]
        print(await asyncio.gather(*calls))  # ['A', 'B']


if __name__ == "__main__":
    asyncio.run(main())
