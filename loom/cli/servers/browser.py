"""Sending the user to an authorization page, from a machine with a browser or without one.

The answer comes to a loopback port: that of `redirect_uri`, or any free one.
"""

import asyncio
import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2

from loom.cli.terminal import say, warn
from loom_tools.system.platform import MACOS


async def send_user(start_url: str, use_browser: bool) -> None:
    """Show the page's address, and hand what the user pastes to the SDK's listener.

    `start_url` is on that listener, and redirects to the page. The SDK cancels this function
    when the callback has come, by either way.
    """
    pasted, loop = asyncio.Queue[str](), asyncio.get_running_loop()
    async with httpx2.AsyncClient(trust_env=False) as listener:
        page = (await listener.get(start_url)).headers["Location"]
        say("To log in, open this address in a browser:", "", page, "")
        say("A browser on another machine ends at a page that does not load. Paste its address:")
        sys.stdout.flush()
        if use_browser and _has_browser():
            _in_background(lambda: webbrowser.open(start_url))
        _in_background(
            lambda: _read_lines(lambda line: loop.call_soon_threadsafe(pasted.put_nowait, line))
        )
        while True:
            line = await pasted.get()
            with suppress(ValueError, httpx2.InvalidURL):
                address = urlsplit(line if "://" in line else f"//{line}")
                callback = urlsplit(start_url)._replace(path=address.path, query=address.query)
                if (await listener.get(callback.geturl())).is_success:
                    return
            warn("That is not where this login ended. Paste the whole address, with its `state=`.")


def _has_browser() -> bool:
    """Without a desktop, Python would start a text browser, which takes over the terminal."""
    desktop = MACOS and "SSH_CONNECTION" not in os.environ
    return desktop or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


def _in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _read_lines(take: Callable[[str], object]) -> None:
    """Unbuffered, since Python aborts at exit if a thread still holds the lock of `sys.stdin`."""
    with suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            if line.strip():
                take(line.decode(errors="replace").strip())
