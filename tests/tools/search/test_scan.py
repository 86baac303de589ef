"""The streaming scan against the obvious one, with buffers so small that every edge is met."""

import math
import re
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loom_tools.finding import blocks
from loom_tools.finding.pattern import compile_pattern
from loom_tools.finding.vetting import File
from loom_tools.search.scan import lines_at, scan

pytestmark = pytest.mark.slow

PATTERNS = ["", "^$", "^a", "b$", "aé", r"a\sb", "[^a]b", r"^\w\w?$", r"\bab\b", r"é\b", r"\W界"]


@settings(max_examples=400)
@given(
    lines=st.lists(st.text("ab é界", max_size=60), max_size=8),
    end=st.sampled_from(["\n", "\r\n"]),
    ended=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    source=st.sampled_from(PATTERNS),
    chunk=st.integers(4, 40),
)
def test_buffer_edges_never_change_which_lines_match(lines, end, ended, encoding, source, chunk):
    text = end.join(lines) + end * ended
    lines = text.splitlines()
    with (
        tempfile.NamedTemporaryFile() as temporary,
        patch.multiple(blocks, CHUNK=chunk, LONGEST_LINE=32, MARGIN=12),
    ):
        path = Path(temporary.name)
        path.write_bytes(text.encode(encoding))
        file = File("f", str(path), path.stat())
        hits = list(scan(file, compile_pattern(source), math.inf))
        fetched = list(lines_at(file, range(1, 20, 2), math.inf))

    assert [hit.number for hit in hits] == [
        number for number, line in enumerate(lines, 1) if re.search(source, line)
    ]
    assert [line.number for line in fetched] == list(range(1, len(lines) + 1, 2))
    for number, shown in hits + fetched:
        if len(lines[number - 1].encode()) < 32:
            assert shown == lines[number - 1]
