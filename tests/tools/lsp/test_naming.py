import pytest

from loom_tools import ToolError
from loom_tools.lsp.naming import offsets_of
from loom_tools.syntax.source import Source, language_of

TEXT = """\
from os import sep
class Stock:
    def __init__(self, level, other):
        other.level, self.level = 0, level
    @cached
    def take(self):
        return super().take()  # take
def order(a, b):
    return "é😀 take", a.take(b.take())
"""


def place(name, line=None):
    at = offsets_of(Source(TEXT, language_of("a.py")), "a.py", name, line)[0]
    return TEXT.count("\n", 0, at) + 1, TEXT[at:].partition("\n")[0]


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("Stock.take", None, (6, "take(self):")),
        ("take", 5, (6, "take(self):")),
        ("Stock.take:7", None, (6, "take(self):")),
        ("take", 7, (7, "take()  # take")),
        ("b.take", 9, (9, "take())")),
        ("b.take", None, (9, "take())")),
        ("sep", None, (1, "sep")),
        ("Stock.level", None, (4, "level = 0, level")),
        ("level", 4, (4, "level")),
        ("order.b", None, (8, "b):")),
    ],
)
def test_a_name_and_a_line_stand_for_one_place(name, line, expected):
    assert place(name, line) == expected


@pytest.mark.parametrize(
    ("name", "line", "advice"),
    [
        ("take", 9, "a.take, b.take"),
        ("take", 1, "it is on: 6, 7, 9"),
        ("gone", 900, "nowhere"),
        ("Other.take", None, "Stock.take"),
        ("a + b", None, "not a name"),
    ],
)
def test_a_place_that_is_unclear_is_not_guessed(name, line, advice):
    with pytest.raises(ToolError, match=advice):
        place(name, line)
