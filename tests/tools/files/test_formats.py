"""Reading images, PDFs and notebooks."""

import base64
import io
import json
import math
import random
import re
import subprocess
import sys
import zlib

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from PIL import Image

from loom_tools import Context, ToolError, ToolSettings
from loom_tools.files.read import FileRead
from support.samples import PLOT, notebook, pdf, plot_cell
from support.wire import Wire


@pytest.fixture
def read(project, workspace):
    """Saves a file and reads it in this process. Returns the text, and each image that is sent."""

    def read(name, content, **options):
        (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        ctx = Context(
            workspace=workspace,
            settings=ToolSettings(),
            host=None,
            deadline=math.inf,
            client="test",
            state=None,
        )
        result = FileRead(ctx, path=name, **options)
        text = result._replace(notes=ctx.notes).render()
        if not result.blocks:
            return text
        [block] = result.blocks
        picture = Image.open(io.BytesIO(base64.b64decode(block["data"])))
        picture.load()
        assert len(block["data"]) <= 5_000_000 and max(picture.size) <= 2000
        assert block["mimeType"] == picture.get_format_mimetype()
        return text, picture

    return read


def saved(picture, kind, **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def noise(side):
    return Image.frombytes("RGB", (side, side), random.Random(0).randbytes(3 * side * side))


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
def test_a_small_image_is_sent_as_it_is_and_one_cut_short_is_refused(read, kind):
    data = saved(noise(64), kind)
    text, picture = read("picture", data)
    assert text == f"picture (image/{kind}, {len(data):,} bytes)"
    assert picture.tobytes() == Image.open(io.BytesIO(data)).tobytes()
    for length in 14, len(data) // 2:
        with pytest.raises(ToolError, match=r"parse_error.*damaged or cut short"):
            read("picture", data[:length])


def test_a_png_whose_colour_profile_alone_is_damaged_is_sent_without_it(read):
    Image.new("RGB", (2, 2), "red").save(png := io.BytesIO(), "png", icc_profile=b"a profile")
    text, *_ = read("a.png", png.getvalue().replace(b"ICC Profile", b"ICC profile"))
    assert "the image is without its damaged metadata" in text


def test_a_png_with_a_wrong_checksum_is_refused(read):
    data = bytearray(saved(noise(8), "png"))
    data[-14] ^= 1
    with pytest.raises(ToolError, match="damaged"):
        read("a.png", bytes(data))


def test_a_png_of_too_many_bytes_is_sent_smaller(read):
    text, picture = read("a.png", saved(noise(1200), "png", compress_level=0))
    assert "bytes of image/jpeg; the file is unchanged" in text
    assert picture.size == (1200, 1200)


def test_a_wide_image_is_shrunk_and_stays_transparent(read):
    text, picture = read("a.png", saved(Image.new("RGBA", (9000, 90)), "png"))
    assert "shrunk from 9000x90 to 2000x20" in text
    assert picture.getpixel((0, 0))[3] == 0


def test_an_animation_is_sent_as_its_first_frame(read):
    red, blue = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue"))
    text, picture = read("a.gif", saved(red, "gif", save_all=True, append_images=[blue]))
    assert "only the first frame" in text
    assert (picture.format, picture.getpixel((0, 0))) == ("PNG", (255, 0, 0))


def test_a_photograph_is_turned_as_its_camera_says(read):
    exif = Image.Exif()
    exif[0x0112] = 6
    text, picture = read("a.jpg", saved(Image.new("RGB", (8, 4)), "jpeg", exif=exif))
    assert "turned upright" in text and picture.size == (4, 8)


@pytest.mark.parametrize(("mode", "kind"), [("RGB", "bmp"), ("RGB", "tiff"), ("CMYK", "jpeg")])
def test_an_image_that_models_do_not_take_is_converted(read, mode, kind):
    _, picture = read("a", saved(Image.new("RGB", (4, 4), "white").convert(mode), kind))
    assert picture.format in ("PNG", "JPEG") and picture.getpixel((0, 0)) == (255, 255, 255)


def test_sixteen_bit_greys_do_not_all_turn_white(read):
    greys = Image.new("I;16", (2, 1), 60000)
    greys.putpixel((0, 0), 12000)
    assert read("a.png", saved(greys, "png"))[1].getpixel((0, 0)) == (51, 51, 51)


def test_files_past_a_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr("loom_tools.files.read.PDF_LIMIT", 1 << 20)
    with pytest.raises(ToolError, match=r"too_large.*64,000,000 pixels"):
        read("a.gif", saved(noise(4), "gif").replace(b"\4\0\4\0", b"\0\x28\0\x28"))
    with pytest.raises(ToolError, match=r"too_large.*16 MiB"):
        read("a.png", b"\x89PNG\r\n\x1a\n" + bytes(16 << 20))
    with pytest.raises(ToolError, match=r"too_large.*1 MiB"):
        read("a.pdf", b"%PDF-" + bytes(1 << 20))


def test_reading_text_imports_neither_library():
    code = "import sys, loom_tools.files.read; print({'PIL', 'pypdfium2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_pdf_is_read_in_pages_by_a_worker(loom, project):
    (project / "a.pdf").write_bytes(pdf(["Café\nau lait", b"", "End"]))
    assert loom.call("file_read", path="a.pdf") == (
        "--- page 1\nCafé\nau lait\n--- page 2 (no text layer)\n--- page 3\nEnd\n"
    )
    last = loom.call("file_read", path="a.pdf", offset=-1)
    assert last == "--- page 3\nEnd\n[loom] pages 3-3 of 3"


def test_following_the_offsets_gives_every_page_once(read):
    data = pdf(["\n".join([f"page{n} " * 10] * 50) for n in range(30)])
    pages, offset = [], 1
    while offset:
        text = read("a.pdf", data, offset=offset)
        pages += re.findall(r"--- page (\d+)", text)
        offset = int(onward[1]) if (onward := re.search(r"offset=(\d+)", text)) else None
    assert pages == [str(n) for n in range(1, 31)] and "of 30" in text
    with pytest.raises(ToolError, match="only 30 pages"):
        read("a.pdf", data, offset=31)


def test_a_pdf_that_changes_between_pages_is_read_anew(read):
    read("a.pdf", pdf(["One", "Two"]), limit=1)
    assert "Six" in read("a.pdf", pdf(["One", "Six"]), offset=2)


def test_a_page_says_what_its_text_leaves_out(read):
    assert read("a.pdf", saved(noise(8), "pdf")) == "--- page 1 (no text layer; images not shown)\n"
    comment = "/Annots [<< /Type /Annot /Subtype /Text /Rect [0 0 9 9] /Contents (No!) >>]"
    assert read("a.pdf", pdf(["Yes"], comment)) == "--- page 1 (comments not shown)\nYes\n"


def test_a_damaged_or_encrypted_pdf_is_never_passed_off_as_whole(read):
    data = pdf(["One", "Two"])
    with pytest.raises(ToolError, match=r"parse_error.*damaged, cut short"):
        read("a.pdf", data[:100])
    assert "may be cut short" in read("a.pdf", data[:-7])
    key = b"<" + b"00" * 32 + b">"
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O %b /U %b >> /Root" % (key, key)
    with pytest.raises(ToolError, match="needs a password"):
        read("a.pdf", data.replace(b"/Root", lock))


def test_a_line_that_runs_off_the_page_is_read_whole(read):
    line = "word " * 60 + "END"
    assert read("a.pdf", pdf([line])) == f"--- page 1\n{line}\n"


@pytest.mark.parametrize("outer", [b"", b"/ASCII85Decode"])
def test_a_page_whose_compressed_data_is_damaged_does_not_pass_for_whole(read, outer):
    lines = "".join(f"({n * 7919}) Tj T* " for n in range(40))
    stream = zlib.compress(f"BT /F1 10 Tf 12 TL 40 750 Td {lines}ET".encode())

    def shown(stream):
        data = pdf([base64.a85encode(stream) + b"~>" if outer else stream])
        return read("a.pdf", data.replace(b"/Length", b"/Filter [%b/FlateDecode] /Length" % outer))

    assert shown(stream).endswith(f"\n{39 * 7919}\n")
    for damaged in stream[:100] + b"A" * 9 + stream[109:], stream[:100]:
        assert shown(damaged).endswith("compressed data is damaged, so pages may lack text")


def test_a_form_an_attachment_and_a_font_without_characters_are_said(read):
    def with_catalog(entry):
        return read("a.pdf", pdf(["One"]).replace(b"/Catalog", b"/Catalog " + entry))

    assert "is a form" in with_catalog(b"/AcroForm << /Fields [] >>")
    attached = b"/Names << /EmbeddedFiles << /Names [(a) << /F (a) >>] >> >>"
    assert with_catalog(attached).endswith("not shown: 1 file attached to the PDF")
    font = b"/Type0 /Encoding /Identity-H /DescendantFonts [<< /Subtype /CIDFontType2 >>]"
    assert "text may be wrong" in read("a.pdf", pdf(["Hello!"]).replace(b"/Type1", font))


def test_a_pdf_is_known_by_its_header(read):
    assert read("a.pdf", b"\xef\xbb\xbf" + pdf(["One"])) == "--- page 1\nOne\n"
    assert read("a.pdf", pdf(["One"]), encoding="latin-1").startswith("%PDF-1.4")
    assert read("a.md", "It starts with %PDF-.") == "It starts with %PDF-."


CELLS = """\
--- cell 0 (markdown, id title)
# Café
--- cell 1 (code, id plot, run 1)
x = 1
plot(x)
--> output (not shown: image/png)
<Figure>
--- cell 2 (code, id last)
y = 2
"""


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (notebook(), None),
        (notebook().replace("\n", "\r\n").encode("utf-8-sig"), None),
        (notebook().encode("utf-16"), None),
        (notebook().encode("cp1252"), "cp1252"),
        (json.dumps(json.loads(notebook()), indent="\t"), None),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16", "cp1252", "tabs"],
)
def test_a_notebook_gives_the_same_cells_however_it_was_saved(read, content, encoding):
    assert read("a.ipynb", content, cells=True, encoding=encoding) == CELLS


@pytest.mark.parametrize("content", [notebook(), json.dumps(json.loads(notebook()))], ids=len)
def test_a_plain_read_stops_before_a_plot_and_points_to_cells(read, content):
    text = read("a.ipynb", content)
    assert "cells=true" in text and "stopped before base64" in text and PLOT[:50] not in text
    assert PLOT in read("a.ipynb", content, encoding="utf-8")


def test_outputs_are_short_and_say_what_is_left_out(read):
    outputs = [
        new_output("stream", text="1%\r50%\r100%\n" + "line\n" * 5000),
        new_output("error", ename="KeyError", evalue="k", traceback=["\x1b[31mKeyError\x1b[0m: k"]),
    ]
    pasted = new_markdown_cell(f"![](data:image/png;base64,{PLOT})")
    text = read("a.ipynb", notebook([new_code_cell("f()", outputs=outputs), pasted]), cells=True)
    assert len(text) < 2000 and "characters of output not shown" in text
    assert "--> stdout\n100%\n" in text and "--> error KeyError\nKeyError: k\n" in text
    assert "base64,[8,000 characters not shown])" in text


def test_cells_come_in_pages(read):
    content = notebook([plot_cell("x" * size, f"c{size}") for size in (9, 50_000, 8)])
    assert read("a.ipynb", content, cells=True).endswith("indexes 0-0; go on with offset=2")
    assert "cell 1 is cut" in read("a.ipynb", content, cells=True, offset=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (notebook().encode("cp1252"), "Pass its encoding"),
        (notebook().replace(' "cells"', '\u00a0"cells"'), r"line 2, column 1 .*U\+00A0"),
        (notebook().replace(' "cells"', '<<<<<<< HEAD\n "cells"'), "merge conflict on line 2"),
        (notebook().replace('"source"', '"src"', 1), 'cell 0 has no "source"'),
        ('{"nbformat": 3, "worksheets": []}', "nbformat 3"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("", "it is empty"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_notebook_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(ToolError, match=cause):
        read("a.ipynb", content, cells=True)


def test_the_images_of_a_users_tool_are_mended_or_left_out(project):
    (project / "wide.jpg").write_bytes(saved(Image.new("RGB", (4000, 20)), "jpeg"))
    (project / "cut.png").write_bytes(saved(noise(64), "png")[:-200])
    (project / "mine.py").write_text(
        "from loom import Context, Image, Server, tool\n"
        "@tool\n"
        "def shots(ctx: Context):\n"
        '    """Pictures."""\n'
        '    paths = map(ctx.workspace.resolve, ["wide.jpg", "cut.png"])\n'
        "    return [Image(path.read_bytes()) for path in paths]\n"
        'if __name__ == "__main__":\n'
        '    Server("mine", "1", tools=[shots]).run()\n'
    )
    with Wire(project, command=(sys.executable, "mine.py")) as wire:
        said, picture = wire.answer(wire.begin("shots"))["result"]["content"]
    assert "image 1 is shrunk from 4000x20 to 2000x10" in said["text"]
    assert "would refuse it: image 2 starts as a PNG image, but is damaged" in said["text"]
    assert picture["mimeType"] == "image/jpeg"
    assert Image.open(io.BytesIO(base64.b64decode(picture["data"]))).size == (2000, 10)
