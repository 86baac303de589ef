"""Minified code, whose one line may be the whole file."""

from loom_tools.code.wording import hit
from loom_tools.syntax.source import Source, language_of


def test_places_far_along_a_line_count_characters_and_show_their_surroundings():
    text = "/*é😀*/" + "".join(f"function f{n}(){{return get({n})}};" for n in range(300))
    source = Source(text, language_of("a.js"))
    [call] = source.matches("get(200)")
    assert source.span(call) == (at := text.index("get(200)"), at + 8)
    assert hit("a.js", source, at) == f"a.js:1:...{text[at - 50 : at + 150]}..."


def test_each_of_many_declarators_is_a_symbol_of_its_own():
    text = "var " + ",".join(f"f{n}=function(){{}}" for n in range(50))
    symbols = Source(text, language_of("a.js")).symbols
    assert [text[s.start : s.end] for s in symbols] == [f"f{n}=function(){{}}" for n in range(50)]
