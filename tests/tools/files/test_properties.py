import codecs
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loom_tools import ToolError
from loom_tools.files.edit import FileEdit
from loom_tools.files.read import FileRead
from loom_tools.text.encoding import Encoding

pytestmark = pytest.mark.slow

# Each example writes its file afresh, so examples can share a folder.
many = settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])

SPELLINGS = st.sampled_from(
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
    ]
)
ENDS = st.sampled_from(["\n", "\r\n"])
# In UTF-16, U+0A05 beside U+0100 holds the bytes of a newline. U+2028 and \f end no line.
PIECES = [*"ab \t\n\n\n\\$.é😀\u0a05\u0100\u2028\f"]


def texts(pieces=PIECES, least=0, most=40):
    return st.lists(st.sampled_from(pieces), min_size=least, max_size=most).map("".join)


def lines_of(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def patched(text, diff):
    """Apply a unified diff, checking its context and line numbers."""
    old, new, position = lines_of(text), [], 0
    rows = lines_of(diff.replace("\n\\ No newline at end of file\n", "\0\n"))[2:]
    for row in (row.replace("\0\n", "") for row in rows if not row.startswith("[loom]")):
        if header := re.match(r"@@ -(\d+),\d+ \+(\d+),(\d+)", row):
            start = int(header[1]) - 1
            assert start >= position
            new += old[position:start]
            position = start
            assert int(header[2]) == len(new) + (header[3] != "0")
            continue
        if row[0] in " -":
            assert old[position] == row[1:]
            position += 1
        if row[0] in " +":
            new.append(row[1:])
    return "".join(new + old[position:])


@many
@given(texts(), texts(most=6), texts(most=6), texts(), SPELLINGS, ENDS)
def test_an_edit_keeps_the_spelling_of_the_file(direct, project, head, old, new, tail, how, end):
    def spelled(middle):
        return how[0] + f"{head}{middle}{tail}\n".replace("\n", end).encode(how[1])

    (project / "f").write_bytes(spelled(f"<{old}>"))
    direct(FileEdit, path="f", old_string=f"<{old}>", new_string=new)
    assert (project / "f").read_bytes() == spelled(new)


@many
@given(st.binary(), texts([*"ab\n", "\r\n"]), texts([*"ab\n"]), st.binary())
def test_bytes_outside_an_edit_never_change(direct, project, head, old, new, tail):
    head, tail = (b"#" + part.translate(None, b"\0<") for part in (head, tail))
    (project / "f").write_bytes(head + f"<{old}>".encode() + tail)
    direct(FileEdit, path="f", old_string=f"<{old}>".replace("\r", ""), new_string=new)
    after = (project / "f").read_bytes()
    assert after.startswith(head)
    assert after.endswith(tail)
    assert after[len(head) : -len(tail)].replace(b"\r\n", b"\n") == new.encode()


@pytest.mark.long
@many
@given(texts([*"ab\n\n"], least=1, most=50), texts([*"abc\n"], most=4), st.data())
def test_replace_all_is_str_replace_and_its_diff_applies(direct, project, text, new, data):
    start = data.draw(st.integers(0, len(text) - 1))
    old = text[start : start + data.draw(st.integers(1, 4))]
    new += "c" * (new == old)
    (project / "f").write_text(text)
    diff = direct(FileEdit, path="f", old_string=old, new_string=new, replace_all=True)
    assert (project / "f").read_text() == text.replace(old, new)
    assert "the diff is cut" in diff or patched(text, diff) == text.replace(old, new)


@many
@given(texts([*PIECES, "\r\n", "\r"]), texts(least=1, most=8))
def test_an_edit_lands_only_on_a_single_exact_match(direct, project, text, old):
    (project / "f").write_bytes(text.encode())
    matches = len(re.findall(f"(?={re.escape(old)})", text.replace("\r\n", "\n")))
    if matches == 1:
        direct(FileEdit, path="f", old_string=old, new_string="NEW")
        assert b"NEW" in (project / "f").read_bytes()
        return
    with pytest.raises(ToolError) as caught:
        direct(FileEdit, path="f", old_string=old, new_string="NEW")
    assert caught.value.kind == ("ambiguous" if matches else "no_match")
    assert (project / "f").read_bytes() == text.encode()


@many
@given(texts([*PIECES, "\r\n"], least=1), SPELLINGS, st.integers(1, 5), st.data())
def test_a_part_is_a_slice_of_the_lines(direct, project, text, how, limit, data):
    (project / "f").write_bytes(how[0] + text.encode(how[1]))
    lines = lines_of(text)
    index = data.draw(st.integers(-len(lines), len(lines) - 1))
    expected = "".join(lines[index:][:limit])
    if expected != text:
        first = index % len(lines) + 1
        last = min(first + limit - 1, len(lines))
        expected = expected.removesuffix("\n") + f"\n[loom] lines {first}-{last} of {len(lines)}"
    assert direct(FileRead, path="f", offset=index + (index >= 0), limit=limit) == expected


@many
@given(SPELLINGS, st.binary())
def test_any_bytes_survive_decoding_and_encoding(how, data):
    data = how[0] + data
    encoding = Encoding.of(data)
    assert encoding.encode(encoding.decode(data[len(encoding.bom) :])) == data
