from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from loom_tools.lsp.positions import Lines, to_path, to_uri


def test_a_column_counts_utf16_units_and_no_bom():
    text = "\ufeffa😀b\r\nc\rd\x0ce"
    places = [Lines(text).position(text.index(letter)) for letter in "abce"]
    assert [(p["line"], p["character"]) for p in places] == [(0, 0), (0, 3), (1, 0), (2, 2)]


@given(st.text("aé😀\r\n"), st.text("aé😀\r\n"))
def test_an_offset_comes_back_from_its_position(before, after):
    text = f"{before}x{after}"
    assert Lines(text).offset(Lines(text).position(len(before))) == len(before)


def test_a_path_comes_back_from_its_uri():
    path = Path("/a b/é#?%41\udcff.py")
    assert to_path(to_uri(path)) == path and to_path("bundled:///libs/lib.d.ts") is None
