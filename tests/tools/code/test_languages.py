"""Every language, on the same small program in `samples/`."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from loom_tools import ToolError
from loom_tools.syntax.languages import LANGUAGES, language_named
from loom_tools.syntax.source import Source
from support.repos import write

HERE = Path(__file__).parent


class Case(NamedTuple):
    language: str
    symbols: str
    signature: str
    lines: tuple[int, int]
    """Of `reserve`, as is the signature."""
    uses: dict[str, list[int]]
    pattern: str
    match: int

    @property
    def text(self):
        return (HERE / "samples" / f"{self.language}.txt").read_text(encoding="utf-8")

    @property
    def file(self):
        return "stock" + language_named(self.language).suffixes[0]


CASES = [
    Case(
        "python",
        "LIMIT Stock Stock.level Stock.level Stock.reserve Stock.reserve.enough order",
        "async def reserve(self, sku: str, count: int = 1) -> bool",
        (20, 30),
        {"defined at": [21], "stock.reserve": [36]},
        "print($$$ARGS)",
        35,
    ),
    Case(
        "javascript",
        "LIMIT Stock Stock.onChange Stock.reserve Stock.clear order default",
        "async reserve(sku, count = 1)",
        (10, 15),
        {"defined at": [13], "stock.reserve": [23]},
        "console.log($$$ARGS)",
        22,
    ),
    Case(
        "typescript",
        "Shelf Shelf.count Level State Stock Stock.load Stock.reserve Shop Shop.order",
        "public async reserve(sku: T, count = 1): Promise<boolean>",
        (15, 19),
        {"defined at": [17], "stock.reserve": [26]},
        "interface $NAME<$T> { $$$ }",
        3,
    ),
    Case(
        "go",
        "Limit empty Shelf Shelf.Count Stock Stock.reserve Order",
        "func (s *Stock[K]) reserve(sku K, count int) (bool, error)",
        (22, 29),
        {"defined at": [24], "stock.reserve": [34]},
        "fmt.Println($$$ARGS)",
        33,
    ),
    Case(
        "rust",
        "LIMIT Stock Shelf Shelf.count Stock Stock.reserve sku shop shop.order",
        "pub fn reserve(&mut self, sku: &K, count: usize) -> bool",
        (16, 21),
        {"defined at": [19], "stock.reserve": [32]},
        "$MAP.get($KEY)",
        20,
    ),
    Case(
        "java",
        "Stock Stock.LIMIT Stock.Stock Stock.reserve Stock.State Stock.Order Stock.Order.place",
        "@Override public synchronized boolean reserve(K sku, int count) throws SoldOut",
        (12, 16),
        {"defined at": [14], "stock.reserve": [24]},
        "System.out.println($TEXT)",
        23,
    ),
    Case(
        "c",
        "LIMIT TAKE stock_t stock state names reserve reserve order",
        "static int * reserve(stock_t *stock, const char *sku, int count)",
        (16, 22),
        {"defined at": [14, 18], "reserve": [4, 28]},
        "printf($TEXT)",
        27,
    ),
    Case(
        "cpp",
        "shop shop.Count shop.Stock shop.Stock.Stock shop.Stock.~Stock shop.Stock.operator< "
        "shop.Stock.operator() shop.Stock.reserve shop.Stock.reserve shop.order",
        "template <typename K> const Count& Stock<K>::reserve(const K& sku, Count count)",
        (20, 24),
        {"defined at": [14, 22], "stock.reserve": [30]},
        "std::puts($TEXT)",
        29,
    ),
    Case(
        "elixir",
        "Shop.Stock Shop.Stock.reserve Shop.Stock.empty? Shop.Stock.level Shop.Stock.level "
        "Shop.Stock.Order Shop.Stock.Order.place",
        "def reserve(_levels, count) when count > @limit",
        (7, 15),
        {"defined at": [11, 13], "reserve": [10], "Shop.Stock.reserve": [25]},
        "IO.puts($TEXT)",
        24,
    ),
    Case(
        "csharp",
        "Stock Stock.Limit Stock.Level Stock.Stock Stock.reserve Stock.State Order Order.Place",
        "[Obsolete] public bool reserve(K sku, int count = 1)",
        (12, 17),
        {"defined at": [14], "stock.reserve": [28]},
        "Console.WriteLine($TEXT)",
        27,
    ),
    Case(
        "ruby",
        "Shop Shop.LIMIT Shop.Stock Shop.Stock.reserve Shop.Stock.empty? "
        "Shop.Stock.level= Shop.order",
        "def reserve(sku, count = 1)",
        (7, 10),
        {"defined at": [8], "reserve": [25], "stock.reserve": [24]},
        "puts($TEXT)",
        23,
    ),
    Case(
        "php",
        "Stock Stock.LIMIT Stock.levels Stock.reserve order",
        "#[Pure] public function reserve(string $sku, int $count = 1): bool",
        (11, 16),
        {"defined at": [13], "$stock.reserve": [23]},
        "printf($TEXT)",
        22,
    ),
    Case(
        "kotlin",
        "LIMIT Stock Stock.reserve Stock.empty Stock.clear order",
        "@Synchronized fun reserve(sku: K, count: Int = 1): Boolean",
        (8, 13),
        {"defined at": [10], "stock.reserve": [25]},
        "println($TEXT)",
        24,
    ),
    Case(
        "swift",
        "limit Shelf Shelf.count Stock Stock.levels Stock.init Stock Stock.reserve order",
        "@discardableResult func reserve(_ sku: K, count: Int = 1) -> Bool",
        (16, 21),
        {"defined at": [18], "stock.reserve": [27]},
        "print($TEXT)",
        26,
    ),
    Case(
        "scala",
        "Shelf Shelf.count Stock Stock.limit Stock.reserve Order Order.place",
        "@inline def reserve(sku: K, count: Int = 1): Boolean",
        (12, 17),
        {"defined at": [14], "stock.reserve": [24]},
        "println($TEXT)",
        23,
    ),
    Case(
        "bash",
        "LIMIT reserve place-order",
        "reserve()",
        (6, 10),
        {"defined at": [7], "reserve": [15, 16]},
        "echo $TEXT",
        14,
    ),
    Case(
        "lua",
        "LIMIT Stock Stock.reserve Stock.clear order open",
        "function Stock:reserve(sku, count)",
        (6, 10),
        {"defined at": [7], "stock.reserve": [17]},
        "print($TEXT)",
        16,
    ),
    Case(
        "vue",
        "LIMIT reserve",
        "function reserve(sku: string, count = 1): boolean",
        (12, 16),
        {"defined at": [13], "reserve": [3], "stock.reserve": [4]},
        "console.log($TEXT)",
        14,
    ),
    Case(
        "svelte",
        "LIMIT reserve",
        "function reserve(sku, count = 1)",
        (8, 12),
        {"defined at": [9], "reserve": [16], "stock.reserve": [17]},
        "console.log($TEXT)",
        10,
    ),
]


@pytest.fixture(params=CASES, ids=lambda case: case.language)
def case(request, project):
    write(project, {request.param.file: request.param.text})
    return request.param


def test_every_language_has_a_case():
    assert {case.language for case in CASES} == {language.name for language in LANGUAGES}


def test_the_definitions_are_found_and_sound_source_has_no_errors(case):
    source = Source(case.text, language_named(case.language))
    assert [symbol.name for symbol in source.symbols] == case.symbols.split()
    assert source.errors() == []


def test_the_outline_gives_signature_and_lines(case, code):
    assert "{}-{} {}\n".format(*case.lines, case.signature) in code("outline") + "\n"


def test_a_symbol_comes_with_its_decorators_and_doc_comment(case, code):
    heading, *lines = code("symbol", name="reserve").splitlines()
    first, last = case.lines
    assert heading.startswith(f"{case.file}:{first}-{last} ")
    assert lines == case.text.splitlines()[first - 1 : last]


def test_references_leave_out_comments_and_strings(case, code):
    groups = {}
    for line in code("references", name="reserve").splitlines()[1:-1]:
        if line.startswith(" "):
            groups[next(reversed(groups))].append(int(line.split(":")[1]))
        else:
            groups[line.rpartition(" (")[0]] = []
    assert groups == case.uses


def test_a_pattern_finds_its_line(case, code):
    [found] = code("search", pattern=case.pattern).splitlines()
    assert found.startswith(f"{case.file}:{case.match}:")


def test_a_broken_pattern_is_refused(case, code):
    said = code("search", pattern="foo($A", path=case.file)
    assert said.startswith("error[invalid_input]: The pattern does not parse")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_crlf_and_other_encodings_change_no_answer(case, code, project, encoding):
    def answers():
        named = [code(action, name="reserve") for action in ("symbol", "references")]
        return code("outline"), code("search", pattern=case.pattern), named

    clean = answers()
    write(project, {case.file: case.text.replace("\n", "\r\n").encode(encoding)})
    assert answers() == clean


def test_source_cut_at_any_line_still_gives_symbols_inside_it(case):
    for at in range(0, len(case.text), 23):
        source = Source(case.text[:at], language_named(case.language))
        assert all(0 <= symbol.start < symbol.end <= at for symbol in source.symbols)
        assert all(line <= case.text.count("\n", 0, at) + 1 for line, _ in source.errors())


def test_a_syntax_error_is_noted_and_the_rest_is_outlined(case, code, project):
    code_above, closing, markup = case.text.partition("</script>")
    write(project, {case.file: f"{code_above}\n) ] )\n{closing}{markup}"})
    said = code("outline")
    assert case.signature in said
    assert "[loom] a syntax error" in said


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.suffixes[0])
def test_each_rule_names_only_kinds_and_fields_of_the_grammar(language):
    source = Source("", language)
    for kind in (
        *language.identifiers,
        *language.unparsed,
        *language.attributes,
        *language.trailers,
    ):
        assert source.root.find_all(kind=kind) == []
    assert not language.imports or source.root.find_all({"rule": language.imports}) == []
    assert (source.symbols, source.errors()) == ([], [])


def test_overloads_are_told_apart_by_line_and_arity():
    texts = {case.language: case.text for case in CASES}
    python, elixir = (Source(texts[name], language_named(name)) for name in ("python", "elixir"))
    with pytest.raises(ToolError, match=r"ambiguous.*Stock.level:12 .*Stock.level:16 "):
        python.find("level", "a.py")
    assert python.find("Stock.level:16", "a.py").signature == "def level(self, value)"
    assert elixir.find("level/2", "a.ex").first_line == 19


def test_offsets_hold_past_emoji_and_bytes_that_do_not_decode():
    text = "s = '\U0001f600\udce9'\r\ndef caf\udce9(): print(s)"
    source = Source(text, language_named("python"))
    assert source.text_of(source.matches("print($A)")[0]) == "print(s)"
    assert (source.symbols[1].name, source.symbols[1].end) == ("caf\ufffd", len(text))


def test_a_missing_token_is_an_error_with_its_place():
    assert Source("int f() {\n  int é = 1\n}", language_named("c")).errors() == [(2, 12)]


def test_a_dedent_inside_brackets_does_not_end_a_python_block():
    text = "class A:\n    def f(s):\n        '(' # (\n        (s.\n  x)\n    def g(s): ...\n"
    source = Source(text, language_named("python"))
    assert [(s.name, s.last_line) for s in source.symbols] == [("A", 6), ("A.f", 5), ("A.g", 6)]
    assert source.errors() == []


@pytest.mark.slow
def test_outlines_agree_with_ast_on_a_sample_of_the_standard_library():
    script = HERE.parents[2] / "scripts" / "stdlib-outlines"
    done = subprocess.run([sys.executable, script, "--sample=60"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
