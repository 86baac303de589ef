"""What the ignore rules admit, a folder at a time."""

import os

from loom_tools.feed.rules import admitted_in
from support.repos import write


def test_a_name_that_is_not_utf8_puts_nothing_on_stderr(project, capfd):
    write(project, dict.fromkeys(map(os.fsdecode, [b"caf\xe9", b"d/\xff/f", b"d/plain"]), ""))
    assert admitted_in(project, ["", "d"]).names == {"d", "d/plain"}
    assert capfd.readouterr().err == ""


def test_a_name_that_is_not_utf8_hides_no_neighbour(project):
    write(project, {os.fsdecode(b"\xe9\xe9"): "", "é": ""})
    assert admitted_in(project, [""]).names == {"é"}
