"""The `md.*` operations, from text to text.

New content takes the file's line ends, and a new bullet the style of its list.
"""

import re
from collections import Counter
from textwrap import dedent

from loom_tools import ToolError
from loom_tools.markdown.outline import Outline, Section, outline, split
from loom_tools.text.line_ends import end_near

SIZE_LIMIT = 8 << 20

_MARKER = re.compile(r"( {0,3})(?:([-+*])|(\d{1,9})([.)]))(?:[ \t]+|$)")
_CHECKBOX = re.compile(r"\[[ xX]\]\s+")
_ATX = re.compile(r" {0,3}#{1,6}\s")
_CELL_WALL = re.compile(r"(?<!\\)\|")


def apply(text: str, name: str, op: str, *, heading: str, **fields: str) -> str:
    """The text after one operation. `fields` are those of its row in the plans' table."""
    if len(text) > SIZE_LIMIT:
        raise ToolError(f"{name} is over {SIZE_LIMIT >> 20} MiB. Use file_edit.", "too_large")
    page = _Page(text, name)
    section = page.outline.find(heading, name)
    if op == "move_section":
        page.move(section, fields.get("before"), fields.get("after"))
    elif op == "upsert_bullet":
        page.upsert_bullet(section, _given(fields, "bullet"))
    elif op == "table_append":
        page.append_row(section, _given(fields, "row"))
    elif op == "replace_section":
        page.replace_body(section, "" if fields.get("content") == "" else _given(fields, "content"))
    else:
        line = {
            "insert_before_heading": section.start,
            "insert_after_heading": section.body,
            "insert_after_section": section.end,
        }[op]
        page.insert(line, page.block(_given(fields, "content")))
    return page.finish()


def _given(fields: dict[str, str], field: str) -> str:
    if not (value := fields.get(field)) or not value.strip():
        raise ToolError(f"{field} is missing or empty.")
    return value


class _Page:
    """Lines being edited. Every one has an end until `finish`."""

    def __init__(self, text: str, name: str) -> None:
        self.outline: Outline = outline(text)
        self._name = name
        self._end = end_near(text, 0) or "\n"
        self._unended = not text.endswith(("\n", "\r"))
        self._lines = split(text + self._end * self._unended)
        self._headings = _titles(self.outline.sections)

    def block(self, content: str) -> list[str]:
        """New content as lines, with no blank ones around it."""
        lines = _trimmed([line.rstrip("\r\n") + self._end for line in split(content)])
        self._headings += _titles(Outline("\n" + "".join(lines)).sections)
        return lines

    def insert(self, at: int, block: list[str]) -> None:
        """Blank lines part it from its neighbours, except an item from the list that it joins."""
        lines = self._lines
        first, last = self._blank_before(at), self._blank_after(at)
        if first and _same_list(lines[first - 1], block[0]):
            lines[first:first] = block + ([self._end] if first == last < len(lines) else [])
        elif last < len(lines) and _same_list(block[-1], lines[last]):
            lines[last:last] = ([self._end] if 0 < first == last else []) + block
        else:
            below = [self._end] if first == last < len(lines) or first == 0 else []
            lines[first:first] = ([self._end] if first > 0 else []) + block + below

    def replace_body(self, section: Section, content: str) -> None:
        own = Outline(content.strip()).sections[:1]
        repeats = own and (own[0].start, own[0].title) == (0, section.title)
        if repeats and own[0].rank <= section.rank:
            content = "".join(split(content.strip())[own[0].body :])
        self._headings -= _titles(
            [each for each in self.outline.sections if section.start < each.start < section.end]
        )
        block = self.block(content)
        if needed := self._needed_definitions(section, content):
            block += ([self._end] if block else []) + needed
        start, stop = self._blank_after(section.body), self._blank_before(section.end)
        if start >= stop:
            if block:
                self.insert(section.body, block)
        else:
            # Text straight above an underlined heading would become a part of it.
            joins = stop == section.end < len(self._lines) and not _ATX.match(self._lines[stop])
            block += [self._end] if joins and block else []
            self._lines[start if block else section.body : stop] = block

    def move(self, section: Section, before: str | None, after: str | None) -> None:
        if bool(before) == bool(after):
            raise ToolError("Give one of before and after: the heading to put the section beside.")
        target = self.outline.find(before or after or "", self._name)
        if section.start <= target.start < section.end:
            raise ToolError(f"{target.title!r} is inside the section being moved. Name another.")
        at = target.start if before else target.end
        if at in (section.start, section.end):
            return
        block = _trimmed(self._lines[section.start : section.end])
        start = section.start
        if section.end == len(self._lines):
            start = self._blank_before(start)
        del self._lines[start : section.end]
        self.insert(at - (section.end - start) * (at > start), block)

    def upsert_bullet(self, section: Section, bullet: str) -> None:
        typed = _MARKER.match(bullet.strip())
        wanted = bullet.strip()[typed.end() if typed else 0 :]
        items = [token.map for token in self.outline.blocks(section, "list_item_open", 1)]
        spans = [(span[0], self._blank_before(span[1])) for span in items if span]
        for start, stop in spans:
            marker = _MARKER.match(self._lines[start])
            rest = "".join(self._lines[start:stop])[marker.end() if marker else 0 :]
            if marker and _item_text(wanted) in (_item_text(rest), _item_text(split(rest)[0])):
                if (box := _CHECKBOX.match(wanted)) and _CHECKBOX.match(rest):
                    self._lines[start] = (
                        marker[0] + box[0][:3] + self._lines[start][marker.end() + 3 :]
                    )
                return
        marker = _MARKER.match(self._lines[spans[-1][0]].rstrip("\r\n") + " ") if spans else None
        if not marker:
            self.insert(section.own_end, self._item("- ", wanted))
            return
        prefix = marker[0]
        if marker[3]:
            before = _MARKER.match(self._lines[spans[-2][0]]) if len(spans) > 1 else None
            counts = not (before and before[3] == marker[3])  # Some number every item 1.
            prefix = prefix.replace(marker[3], str(int(marker[3]) + counts))
        loose = len(spans) > 1 and spans[-2][1] < spans[-1][0]
        at = spans[-1][1]
        self._lines[at:at] = ([self._end] if loose else []) + self._item(prefix, wanted)

    def append_row(self, section: Section, row: str) -> None:
        tables = [token.map for token in self.outline.blocks(section, "table_open") if token.map]
        if len(tables) != 1:
            raise ToolError(
                f"{section.title!r} in {self._name} has {len(tables)} tables before any "
                "subheading, and this needs one. Name another heading, or use file_edit.",
                "ambiguous" if tables else "no_match",
            )
        start, stop = tables[0]
        header, last, cells = _cells(self._lines[start]), self._lines[stop - 1], _cells(row)
        if len(cells) != len(header) or len(split(row.strip())) > 1:
            columns = " | ".join(cell.strip() for cell in header)
            raise ToolError(f"row must be one line of {len(header)} cells: | {columns} |")
        aligned = [*map(len, header)] == [*map(len, _cells(last))]
        widths = [len(cell) * aligned for cell in header]
        line = "|".join(f" {c.strip()} ".ljust(w) for c, w in zip(cells, widths, strict=True))
        walled = last.lstrip().startswith("|") or not (cells[0].strip() and cells[-1].strip())
        self._lines.insert(stop, (f"|{line}|" if walled else line.strip()) + self._end)

    def finish(self) -> str:
        text = "".join(self._lines)
        if self._unended:
            text = text.removesuffix("\n").removesuffix("\r")
        if _titles(outline(text).sections) != self._headings:
            raise ToolError(
                f"The edit would change which other lines of {self._name} are headings. "
                "Close any code fence or HTML block in the content, or around where it goes."
            )
        return text

    def _needed_definitions(self, section: Section, content: str) -> list[str]:
        """The section's link definitions that the page still uses. They often end a file."""
        rest = "".join([*self._lines[: section.body], content, *self._lines[section.end :]])
        used = {" ".join(label.split()).upper() for label in re.findall(r"\[([^\[\]]+)\]", rest)}
        used -= Outline(content).definitions.keys()
        return [
            line
            for label, (start, stop) in self.outline.definitions.items()
            if label in used and section.body <= start < section.end
            for line in self._lines[start:stop]
        ]

    def _item(self, prefix: str, text: str) -> list[str]:
        first, *more = [line.rstrip("\r\n") for line in split(text)] or [""]
        below = dedent("\n".join(more)).split("\n") if more else []
        rest = [line and " " * len(prefix) + line for line in below]
        return [line + self._end for line in (prefix + first, *rest)]

    def _blank_before(self, line: int) -> int:
        while line and not self._lines[line - 1].strip():
            line -= 1
        return line

    def _blank_after(self, line: int) -> int:
        while line < len(self._lines) and not self._lines[line].strip():
            line += 1
        return line


def _titles(sections: list[Section]) -> Counter[tuple[int, str]]:
    return Counter((each.rank, each.title) for each in sections)


def _trimmed(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _same_list(above: str, below: str) -> bool:
    first, second = _MARKER.match(above), _MARKER.match(below)
    return bool(first and second and first.group(1, 2, 4) == second.group(1, 2, 4))


def _item_text(text: str) -> str:
    box = _CHECKBOX.match(text)
    return " ".join(text[box.end() if box else 0 :].split())


def _cells(line: str) -> list[str]:
    cells = _CELL_WALL.split(line.strip().removeprefix("|"))
    return cells[:-1] if len(cells) > 1 and not cells[-1] else cells
