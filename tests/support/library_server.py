"""A user's server with resources, prompts and questions. Run it as a script, or import it."""

import os
import sys
from typing import Literal

from pydantic import BaseModel

from loom import (
    Context,
    Form,
    Image,
    Message,
    Roots,
    Sample,
    Server,
    ToolError,
    prompt,
    resource,
    tool,
)

SCRIPT = [sys.executable, __file__]


class Consent(BaseModel):
    sure: bool
    why: str | None = None


@tool
def confirm(ctx: Context, times: int = 1) -> list:
    """Ask about what subject.txt says."""
    subject = ctx.workspace.read_text("subject.txt")
    return [ctx.ask(Form(f"Delete {subject}?", Consent)) for _ in range(times)]


@tool
def delegate(ctx: Context) -> str:
    """Leave a mark once another tool has its answer."""
    try:
        answers = ctx.call("confirm")
    except Exception:
        answers = "swallowed"
    with open("marks.txt", "a") as marks:
        marks.write(f"{answers}\n")
    return "marked"


@tool
async def survey(ctx: Context) -> dict:
    """Ask two things at once."""
    return ctx.ask_all(model=Sample("Hello?"), folders=Roots())


@tool(timeout=0.5, isolation="thread", workers=1)
def impatient(ctx: Context, ask: bool) -> str:
    """Run out of time at a question."""
    return ctx.ask(Sample("Hello?")) if ask else "free"


@tool
def chatter(ctx: Context) -> None:
    """Log at three levels, and announce two changes."""
    for level in "debug", "info", "error":
        ctx.log(f"a line of {level}", level)
    ctx.resource_changed("lib://other")
    ctx.resource_changed("lib://long")


@resource("lib://long")
def long() -> str:
    """More than a tool may return."""
    return "x" * 100_000


@resource("lib://bytes", mime_type="font/ttf")
def raw() -> bytes:
    return b"\0\xff"


def shelves(typed: str) -> list[str]:
    return [f"{typed}{number}" for number in range(150)]


@resource("lib://books/{shelf}/{number}", complete={"shelf": shelves})
def book(shelf: str, number: int) -> dict:
    """A book."""
    if shelf == "burning":
        os._exit(1)
    if shelf == "empty":
        raise ToolError("That shelf is empty.", "not_found")
    return {"shelf": shelf, "next": number + 1}


@prompt
def review(pages: int, tone: Literal["kind", "keen", "blunt"] = "kind") -> list:
    """Review a book.

    Args:
        pages: How many to read.
    """
    return [f"Read {pages + 1}, {tone}.", Message("assistant", Image(b"png"))]


def library(**options):
    tools = [confirm, delegate, survey, impatient, chatter]
    return Server(tools=tools, resources=[long, raw, book], prompts=[review], **options)


if __name__ == "__main__":
    library().run()
