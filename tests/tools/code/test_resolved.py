"""The actions that ask a language server, against real ones."""

import re
import subprocess

import pytest

from loom import Server
from loom_tools import ToolError
from support.home import move_into
from support.repos import write

pytestmark = pytest.mark.slow

STOCK = '''\
class Base:
    def reserve(self, count: int) -> bool:
        """Set some aside.

        More words.
        """
        return self.reserve(count - 1)

class Stock(Base):
    def __init__(self) -> None:
        self.level = 0
    def reserve(self, count: int) -> bool:
        return count < self.level

class Table:
    def reserve(self) -> None: ...

def restock() -> None: ...
'''
SHOP = """\
import os
from stock import Stock, Table, restock as refill

def order(untyped):
    stock = Stock()
    print("é😀😀😀😀😀😀", stock.reserve(1))
    untyped.reserve(2)
    Table().reserve()
    refill()
    return os.getcwd(), len("")
"""
FILES = {
    "stock.py": STOCK,
    "shop.py": SHOP,
    "far.py": "from shop import refill as again\nagain()\n",
    "bad/wrong.py": "def good(): ...\ndef bad() -> int:\n    return ''\n",
    "bad/excluded.py": "size: int = ''\n",
    "bad/many.py": "".join(f"missing{n}\n" for n in range(60)),
    "bad/Main.java": "class Main {}\n",
    "ty.toml": "[src]\nexclude = ['bad/excluded.py']\n",
    "secret.py": "from stock import restock\nKEY = 'hunter2'\nrestock()\n",
    "keys.py": "from secret import KEY\ncopy = KEY\nnumber: int = KEY\n",
    "web/tsconfig.json": '{"compilerOptions": {"module": "preserve"}}',
    "web/secret.json": '{"hunter2": 1}',
    "web/keys.ts": "import keys from './secret.json'\nconst copy: number = keys\n",
    "web/shape.ts": "\ufeffexport interface Shape {\r\n  area(): number\r\n}\r\n"
    "export class Square implements Shape {\r\n  /** Its size. */\r\n  area() { return 1 }\r\n}\r\n"
    "/** See {@link Square.area}. */\r\nexport const farm = { area: 'north' }\r\n",
    "web/use.ts": "import { Square, farm } from './shape'\n"
    "export function draw() {\n  return ['😀😀😀😀', new Square().area()]\n}\nfarm.area\n",
    "web/all.ts": "import { Square } from './shape'\n"
    "export function all(some: Set<Square>): Square[] { return [...some.values()] }\n",
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The project, and a function that calls `code` in it."""
    project = tmp_path_factory.mktemp("served").resolve()
    write(project, FILES)
    with pytest.MonkeyPatch.context() as patch:
        move_into(tmp_path_factory.mktemp("home"), patch)
        with Server(project=project, settings={"workspace.deny": ["secret*"]}).start() as loom:
            yield project, loom


@pytest.fixture
def home():
    """The module's server keeps its own."""


@pytest.fixture
def ask(served):
    def ask(action, name="", **more):
        try:
            return served[1].call("code", action=action, name=name, **more)
        except ToolError as error:
            return str(error)

    return ask


@pytest.mark.parametrize(("bom", "line_end"), [("\ufeff", "\r\n"), ("", "\n")])
def test_references_tell_uses_from_namesakes_and_from_the_unknown(ask, served, bom, line_end):
    write(served[0], {n: bom + FILES[n].replace("\n", line_end) for n in ("stock.py", "shop.py")})
    assert ask("references", "Stock.reserve").splitlines() == [
        "reserve: 5 references in 2 files",
        "defined at (1):",
        "  stock.py:12:def reserve(self, count: int) -> bool:",
        "uses (1):",
        '  shop.py:6:print("é😀😀😀😀😀😀", stock.reserve(1))',
        "through an override or a base (2):",
        "  stock.py:2:def reserve(self, count: int) -> bool:",
        "  stock.py:7:return self.reserve(count - 1)",
        "unresolved, so they may be uses (1):",
        "  shop.py:7:untyped.reserve(2)",
        "namesakes, which resolve elsewhere (2):",
        "  shop.py:8:Table().reserve()",
        "  stock.py:16:def reserve(self) -> None: ...",
        "[loom] resolved by ty",
    ]
    assert ask("definition", "Base", path="stock.py", line=1).startswith("stock.py:1-7 class Base")
    assert ask("definition", "reserve", path="shop.py", line=6).splitlines() == [
        "stock.py:12-13 def reserve(self, count: int) -> bool [in Stock]",
        "[loom] resolved by ty",
    ]


def test_path_narrows_references_unless_it_comes_with_a_line(ask):
    narrowed = ask("references", "Stock.reserve", path="shop.py")
    assert "uses (1):\n  shop.py:6" in narrowed
    assert "stock.py:7" not in narrowed
    assert ask("references", "reserve", path="shop.py", line=6) == ask(
        "references", "Stock.reserve"
    )


def test_a_name_with_several_meanings_is_never_guessed(ask):
    assert "It has 3 meanings" in ask("references", "reserve")
    assert ask("callers", "reserve").startswith("error[ambiguous]: reserve has 3 meanings")
    assert ask("definition", "reserve").count("def reserve") == 3


def test_impact_puts_namesakes_apart(ask):
    said = ask("impact", "Table.reserve")
    assert "Used by (1 file):\n  shop.py:8:Table().reserve() [and 1 unresolved]\n" in said
    assert "Namesakes, which resolve elsewhere: in shop.py, stock.py\n" in said


def test_callers_are_named_and_found_through_aliases_and_overrides(ask):
    assert "calls (2):\n  far.py:2:again()\n  shop.py:9:refill() [in order]" in ask(
        "callers", "restock"
    )
    assert "shop.py:5:stock = Stock() [in order]" in ask("callers", "Stock.__init__")
    said = ask("callers", "Base.reserve")
    assert said.startswith("reserve: 2 calls, and 1 unresolved\n")
    assert "through an override or a base (1):\n  shop.py:6" in said
    assert "used without a call (1):\n  stock.py:13" in ask("callers", "Stock.level")


def test_implementations_keep_apart_what_only_has_the_name(ask):
    assert ask("implementations", "Base.reserve").splitlines() == [
        "reserve: 1 implementation",
        "resolved (1):",
        "  stock.py:12-13 method Stock.reserve",
        "only by name, so they may be unrelated (1):",
        "  stock.py:16-16 method Table.reserve",
        "[loom] resolved by ty",
    ]


def test_a_type_comes_with_one_paragraph_of_documentation(ask):
    assert ask("type", "Base.reserve").splitlines() == [
        "stock.py:2",
        "def reserve(self, count: int) -> bool",
        "Set some aside.",
        "[loom] resolved by ty",
    ]
    assert ask("type", "stock", path="shop.py", line=6).startswith("shop.py:6\nStock\n")


def test_a_definition_outside_the_project_is_named_with_its_signature(ask):
    place, signature, *_ = ask("definition", "len").splitlines()
    assert place.startswith("stdlib/builtins.pyi:")
    assert signature.startswith("def len(")


def test_a_use_that_cannot_be_resolved_gets_candidates_and_says_so(ask):
    said = ask("definition", "reserve", path="shop.py", line=7)
    assert said.count("def reserve") == 3
    assert said.endswith("so it may mean another. ty cannot resolve it.")


def test_problems_say_what_was_checked(ask):
    assert ask("problems", path="stock.py") == "No problems: ty checked 1 file"
    assert ask("problems", "good") == "No problems: ty checked good"
    assert ask("problems", "bad").startswith("1 error: ty checked bad\nbad/wrong.py:3: error: ")
    assert ask("problems", path="bad/excluded.py").startswith("Incomplete, with nothing found")
    said = ask("problems", path="bad")
    assert said.startswith("61 errors: ty checked 2 files; only the syntax of 2 files was checked")
    assert "no server checked bad/Main.java, bad/excluded.py" in said
    assert "11 more are in bad/many.py (10), bad/wrong.py (1)" in said


def test_a_denied_file_stays_out_of_answers(ask):
    assert "secret" not in ask("references", "restock")
    assert "secret.py" not in ask("definition", "secret", path="keys.py")
    for action, name in ("type", "copy"), ("definition", "KEY"), ("problems", ""):
        assert "hunter2" not in ask(action, name, path="keys.py")


def test_typescript_is_resolved_too(ask):
    if not re.match(r"Version ([7-9]|\d\d)", subprocess.getoutput("tsc --version")):
        pytest.skip("needs TypeScript 7")
    said = ask("references", "Square.area")
    assert "uses (1):\n  web/use.ts:3:" in said
    assert "namesakes, which resolve elsewhere (2):\n  web/shape.ts:9" in said
    assert "1 implementation\nresolved (1):\n  web/shape.ts:4-7 class Square" in ask(
        "implementations", "Shape"
    )
    assert "[in draw]" in ask("callers", "Square.area")
    assert "area(): number\nIts size.\n" in ask("type", "area", path="web/use.ts", line=3)
    denied = ask("problems", path="web/keys.ts")
    assert denied.startswith("1 error")
    assert "hunter2" not in denied


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"name": "reserve", "line": 3}, "in the file that path names"),
        ({"name": "reserve", "path": "shop.py", "line": 1}, "it is on: 6, 7, 8"),
        ({"name": "resrve"}, "Check its spelling"),
        ({"name": "a + b"}, "is not a name"),
        ({}, "needs name"),
    ],
)
def test_bad_arguments_say_what_to_do(ask, arguments, advice):
    assert advice in ask("definition", **arguments)
