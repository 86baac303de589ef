"""A program's output as a terminal would leave it, with runs of one line folded."""

import re

_ROWS, _COLUMNS = 200, 200
"""How far the cursor may move up, and move past the end of a line."""
_WORTH_FOLDING = 100
"""Characters that a fold must save. A few equal lines are better seen as they are."""

# Colours, modes, titles, links and bells: all that neither moves the cursor nor erases.
_STYLING = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@IL-eg-~]|[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[0-Z\\`-~])"
    r"|\x07"
)
_MOVE = re.compile(r"(\r|\x08|\x1b\[[0-?]*[A-HJKf])")
_LINE_END = re.compile(r"(?<!\r)\r+\n")
_RUN = re.compile(r"^(.*\n)\1{3,}", re.MULTILINE)


def plain(text: str) -> tuple[str, bool]:
    """The text without control codes, and whether any of it was drawn over or erased."""
    if "\x1b" in text or "\x07" in text:
        text = _STYLING.sub("", text)
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    if not ("\r" in text or "\x1b" in text or "\x08" in text):
        return text, False
    screen = _Screen()
    for index, piece in enumerate(_MOVE.split(text)):
        if index % 2:
            screen.move(piece)
        elif piece:
            screen.write(piece)
    return screen.text(), screen.redrawn


def folded(text: str) -> str:
    return _RUN.sub(_fold, text)


def _fold(run: re.Match[str]) -> str:
    line, repeats = run[1], len(run[0]) // len(run[1]) - 1
    if repeats * len(line) < _WORTH_FOLDING:
        return run[0]
    return f"{line}[the line above repeats {repeats:,} more times]\n"


class _Screen:
    """Lines of any length. Clearing the screen erases nothing, as if it had scrolled away."""

    def __init__(self) -> None:
        self.redrawn = False
        self._scrolled_away: list[str] = []
        self._cells: list[str] = []
        """The cursor's line, a character to a cell."""
        self._lines = [self._cells]
        self._row = self._column = 0
        self._returned = False
        """Whether a carriage return came last. The next frame then replaces the whole line."""

    def text(self) -> str:
        return "\n".join([*self._scrolled_away, *map("".join, self._lines)])

    def write(self, text: str) -> None:
        for index, line in enumerate(text.split("\n")):
            if index:
                self._go_to(self._row + 1)
                self._column = 0
            if line:
                self._put(line)
            self._returned = False

    def move(self, code: str) -> None:
        self._returned = code == "\r"
        given = code[2:-1].partition(";")[0][:6]
        number = int(given) if given.isdigit() else 0
        steps, letter = max(number, 1), code[-1]
        if letter in "AF":
            self._go_to(max(self._row - steps, 0))
        elif letter in "BE":
            self._go_to(min(self._row + steps, len(self._lines)))
        elif letter in "CG":
            wanted = self._column + steps if letter == "C" else steps - 1
            self._column = min(wanted, max(len(self._cells), _COLUMNS))
        elif letter in "D\x08":
            self._column = max(self._column - steps, 0)
        elif letter == "K":
            self._erase_in_line(number)
        elif letter == "J" and number == 0:
            self._erase_in_line(0)
            self.redrawn |= any(self._lines[self._row + 1 :])
            del self._lines[self._row + 1 :]
        elif letter in "HJf":
            self._go_to(len(self._lines) - 1)
            self._go_to(self._row + bool(self._cells))
        if letter in "\rEFHf":
            self._column = 0

    def _put(self, text: str) -> None:
        if self._returned:
            self._erase_in_line(0)
        self.redrawn |= self._column < len(self._cells)
        self._cells += " " * (self._column - len(self._cells))
        self._cells[self._column : self._column + len(text)] = text
        self._column += len(text)

    def _erase_in_line(self, part: int) -> None:
        """0 erases from the cursor on, 1 up to the cursor, and 2 the whole line."""
        start = 0 if part else self._column
        self.redrawn |= start < len(self._cells)
        if part == 1 and self._column + 1 < len(self._cells):
            self._cells[: self._column + 1] = " " * (self._column + 1)
        else:
            del self._cells[start:]

    def _go_to(self, row: int) -> None:
        if row == len(self._lines):
            self._lines.append([])
        if row == _ROWS:
            self._scrolled_away.append("".join(self._lines.pop(0)))
            row -= 1
        self._row, self._cells = row, self._lines[row]
