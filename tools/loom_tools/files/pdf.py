"""A PDF as the text of its pages, which PDFium extracts. Only the pages shown are parsed."""

import re
import zlib
from base64 import a85decode
from contextlib import closing
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from loom_tools import Budget, Result, ToolError
from loom_tools.files.excerpt import ReadRequest
from loom_tools.files.paging import fitting
from loom_tools.text.wording import counted

_END_WINDOW = 4096
_SAMPLES = 50
_EVERYWHERE = (-1e9, -1e9, 1e9, 1e9)
"""Left, bottom, right and top. By default, a line that runs off the page would be cut there."""
_STREAM = re.compile(rb">>\s*+stream\r?\n")
_DEFLATED = re.compile(rb"/Filter\s*+\[?\s*+(/ASCII85Decode\s*+)?/FlateDecode")
_NOT_TEXT = re.compile(rb"/Subtype\s*+/Image|/EmbeddedFile")
_DICTIONARY = 2048
_MOST_INFLATED = 128 << 20
_ASCII85_COST = 100
"""Python decodes it so slowly that a byte of it counts as this many."""
_STEP = 16 << 10
# PDFium joins a word that was broken over two lines, and marks the place with U+0002.
_CLEANED = str.maketrans({"\x02": "-", "\r": None, "\0": "\ufffd"})


_unfinished: list[tuple[bytes, Any, list[str]]] = []
"""The PDF whose next pages are likely to be asked for. Opening one takes time in proportion to its
length, so opening it for each run of pages would make reading all of it quadratic."""


def read_pdf(data: bytes, name: str, request: ReadRequest, budget: Budget, room: int) -> Result:
    kept, document, caveats = _unfinished.pop() if _unfinished else (b"", None, [])
    if document is None or kept != data:
        kept, document = data, _opened(data, name)
        caveats = _caveats(data, document)
    total = len(document)
    run = fitting(lambda index: _page(document, index), total, "page", request, budget, room)
    if run.shown.stop < total:
        _unfinished.append((kept, document, caveats))
    notes = list(caveats)
    if run.is_cut:
        notes.append(f"page {run.shown.stop} is cut; extract it with shell for the rest")
    if len(run.shown) < total:
        notes.append(f"pages {run.shown.start + 1}-{run.shown.stop} of {total}{run.onward}")
    return Result(run.text, notes=notes)


def _opened(data: bytes, name: str) -> Any:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise ToolError(
                f"{name} is an encrypted PDF that needs a password. Ask for a copy without one.",
                "denied",
            ) from error
        raise ToolError(
            f"{name} is a PDF that is damaged, cut short or has no pages. Get a whole copy, or "
            'pass encoding="latin-1" to read it as plain text.',
            "parse_error",
        ) from error


def _caveats(data: bytes, document: Any) -> list[str]:
    """What the text of the whole file leaves out."""
    notes = []
    is_encrypted = pdfium.FPDF_GetSecurityHandlerRevision(document) != -1
    if b"%%EOF" not in data[-_END_WINDOW:]:
        notes.append("the PDF has no end marker, so it may be cut short and lack some text")
    elif not is_encrypted and _has_broken_stream(data):
        notes.append("some of the PDF's compressed data is damaged, so pages may lack text")
    if document.get_formtype() != pdfium.FORMTYPE_NONE:
        notes.append("the PDF is a form, and what its fields hold is not shown")
    if count := document.count_attachments():
        notes.append(f"not shown: {counted(count, 'file')} attached to the PDF")
    return notes


def _has_broken_stream(data: bytes) -> bool:
    """PDFium takes what it can of a stream that does not inflate, and reports nothing."""
    room, position = _MOST_INFLATED, 0
    while room > 0 and (found := _STREAM.search(data, position)):
        entries = data[max(position, found.start() - _DICTIONARY) : found.start()]
        entries = entries.rpartition(b"obj")[2]
        if (position := data.find(b"endstream", found.end())) < 0:
            return True
        if not (filters := _DEFLATED.search(entries)) or _NOT_TEXT.search(entries):
            continue
        if not (stream := data[found.end() : position]).strip():
            continue
        inflater = zlib.decompressobj()
        try:
            if filters[1] and (room := room - _ASCII85_COST * len(stream)) > 0:
                stream = a85decode(stream.strip(), adobe=True)
            for at in range(0, len(stream), _STEP):
                if inflater.eof or room <= 0:
                    break
                room -= len(inflater.decompress(stream[at : at + _STEP]))
        except (ValueError, zlib.error):
            return True
        if room > 0 and not inflater.eof:
            return True
    return False


def _page(document: Any, index: int) -> str:
    """A page's text, under a heading that says what the text leaves out."""
    try:
        with closing(document[index]) as page, closing(page.get_textpage()) as layer:
            text = layer.get_text_bounded(*_EVERYWHERE, errors="replace")
            text = text.translate(_CLEANED).strip()
            gaps = _gaps(page, layer, text)
    except pypdfium2.PdfiumError:
        text, gaps = "", ["damaged, and not read"]
    heading = f"--- page {index + 1}" + (f" ({'; '.join(gaps)})" if gaps else "")
    return f"{heading}\n{text}\n" if text else f"{heading}\n"


def _gaps(page: Any, layer: Any, text: str) -> list[str]:
    gaps = [] if text else ["no text layer"]
    count = layer.count_chars()
    sample = range(0, count, count // _SAMPLES + 1)
    if 2 * sum(pdfium.FPDFText_HasUnicodeMapError(layer, at) == 1 for at in sample) > len(sample):
        gaps.append("its fonts do not say which characters they draw, so the text may be wrong")
    if next(page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]), None):
        gaps.append("images not shown")
    if any(_is_comment(page, index) for index in range(pdfium.FPDFPage_GetAnnotCount(page))):
        gaps.append("comments not shown")
    return gaps


def _is_comment(page: Any, index: int) -> bool:
    annotation = pdfium.FPDFPage_GetAnnot(page, index)
    try:
        is_link = pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_LINK
        return not is_link and bool(pdfium.FPDFAnnot_HasKey(annotation, b"Contents"))
    finally:
        pdfium.FPDFPage_CloseAnnot(annotation)
