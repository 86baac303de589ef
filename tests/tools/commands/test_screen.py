import pytest
from hypothesis import given
from hypothesis import strategies as st

from loom_tools.api.budget import DEFAULT
from loom_tools.commands.error_lines import ErrorLines
from loom_tools.commands.screen import folded, plain


@pytest.mark.parametrize(
    ("raw", "shown", "redrawn"),
    [
        ("\x1b[1;31mred\x1b[0m \x1b(Bé\x1b[?25h\n", "red é\n", False),
        ("\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link", False),
        ("\x1b[01m\x1b[Kgcc\x1b[m\x1b[K: x", "gcc: x", False),
        ("one\r\ntwo\r\r\n", "one\ntwo\n", False),
        ("working 99%\rdone\n", "done\n", True),
        ("1%\r100%\r", "100%", True),
        ("spin |\x08/\x08-\x08ok", "spin ok", True),
        ("long frame\x1b[2K\x1b[1Gshort", "short", True),
        ("a 1%\nb 1%\n\x1b[2A\x1b[Ka 9%\n\x1b[Kb 9%\nend", "a 9%\nb 9%\nend", True),
        ("keep\na\nb\n\x1b[2F\x1b[Jc\n", "keep\nc\n", True),
        ("\x1b[1G\x1b[0Jname: \x1b[7Gx", "name: x", False),
        ("first run\x1b[2J\x1b[Hsecond run", "first run\nsecond run", False),
        ("a\x1b[999999999Cb", "a" + " " * 199 + "b", False),
    ],
)
def test_text_is_as_a_terminal_leaves_it(raw, shown, redrawn):
    assert plain(raw) == (shown, redrawn)


MOVES = [f"\x1b[{number}{letter}" for number in ("", "1", "2") for letter in "ABCDEFGHJKm"]


@given(st.lists(st.sampled_from([*MOVES, "\r", "\n", "\x08", "x", "x y"])))
def test_text_goes_missing_only_when_it_is_said_to_be_redrawn(pieces):
    shown, redrawn = plain(raw := "".join(pieces))
    assert not set(shown) & set("\x1b\r\x08")
    assert redrawn or shown.count("x") == raw.count("x")


def test_only_long_runs_are_folded():
    assert folded("}\n" * 8) == "}\n" * 8
    assert folded("a\n" + "retry\n" * 50 + "retry now\n") == (
        "a\nretry\n[the line above repeats 49 more times]\nretry now\n"
    )


def test_errors_are_told_from_lines_that_only_mention_them():
    errors = [
        "src/a.c:3:1: error: expected ';'",
        "FAILED tests/test_a.py::test_b",
        "E   assert 1 == 2",
        "ValueError: bad",
        "--- FAIL: TestA (0.00s)",
        "npm ERR! code 1",
        "thread 'main' panicked at src/main.rs:2",
        "not ok 3 - adds",
    ]
    others = [
        "test_error_path PASSED",
        "cc -Werror src/error.c",
        "0 errors",
        "Failures: 0",
        "terror",
    ]
    found = ErrorLines()
    found.scan("\n".join([*others, *errors, *errors]).encode())
    assert found.within(DEFAULT, 1000)[0].splitlines() == errors
    assert found.within(DEFAULT, 70)[1] == ", but for the first 2 lines that look like errors"


def test_thousands_of_near_misses_hide_no_error():
    found = ErrorLines()
    found.scan(b"test_error_path stderr failover src/error.c\n" * 6000 + b"KeyError: 0\n")
    assert found.within(DEFAULT, 1000)[0] == "KeyError: 0\n"


def test_lines_that_have_scrolled_away_are_kept_and_out_of_reach():
    lines = [f"{number:03}" for number in range(500)]
    shown = plain("\n".join(lines) + "\x1b[999Fnew")[0].splitlines()
    assert shown == [*lines[:300], "new", *lines[301:]]
