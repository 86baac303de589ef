"""Tools whose results are data: each return annotation becomes the tool's output schema."""

from dataclasses import dataclass
from datetime import date
from statistics import fmean, median
from typing import TypedDict

from pydantic import BaseModel, Field

from loom import Server, ToolError, tool

PAGES = {"Emma": 474, "Persuasion": 249, "Middlemarch": 880}


class Book(BaseModel):
    title: str
    pages: int = Field(gt=0, description="In the library's edition")


class Shelf(TypedDict):
    floor: int
    mark: str


@dataclass
class Loan:
    book: Book
    since: date


class Member:
    """A plain class is read by its annotated attributes."""

    name: str
    email: str | None = None

    def __init__(self, name: str) -> None:
        self.name = name


@tool(structured=True, read_only=True)
def book(title: str) -> Book:
    """Look up a book."""
    if title not in PAGES:
        raise ToolError(f"There is no {title}. Use one of: {', '.join(PAGES)}.", "not_found")
    return Book(title=title, pages=PAGES[title])


@tool(structured=True, read_only=True)
def shelf(title: str) -> Shelf:
    """Say where a book stands."""
    return {"floor": 2, "mark": book(title).title[:3].upper()}


@tool(structured=True, read_only=True)
def loan(title: str) -> Loan:
    """Say since when a book has been out."""
    return Loan(book(title), date(2026, 3, 1))


@tool(structured=True, read_only=True)
def member(name: str) -> Member:
    """Look up a member."""
    return Member(name)


@tool(structured=True, read_only=True)
def lengths() -> dict[str, float]:
    """Sum up how long the books are."""
    return {"mean": fmean(PAGES.values()), "median": median(PAGES.values())}


@tool(structured=True, read_only=True)
def titles() -> list[str]:
    """List the books."""
    return sorted(PAGES)  # What is not an object is sent as {"result": ...}.


@tool(structured=True, read_only=True)
def fine(days_late: int = Field(1, ge=0, description="Whole days")) -> float:
    """Work out a fine."""
    return days_late * 0.25


@tool(read_only=True)
def hours() -> str:
    """Say when the library is open."""
    return "From 9 to 5."  # Without structured=True there is only text.


server = Server("library", tools=[book, shelf, loan, member, lengths, titles, fine, hours])

if __name__ == "__main__":
    server.run()
