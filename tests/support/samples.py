"""Small PDFs and notebooks, made as they are needed."""

import base64
import random

import nbformat.v4


def pdf(pages, extra=""):
    """A page for each text, or for each content stream given as bytes."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        if isinstance(page, bytes):
            stream = page.decode("latin-1")
        else:
            lines = "".join(f"({line}) Tj T* " for line in page.split("\n"))
            stream = f"BT /F1 10 Tf 12 TL 40 750 Td {lines}ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            f" /Resources << /Font << /F1 3 0 R >> >> {extra} >>"
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    parts, table, position = ["%PDF-1.4\n"], ["0000000000 65535 f \n"], 9
    for number, each in enumerate(objects, 1):
        parts.append(f"{number} 0 obj\n{each}\nendobj\n")
        table.append(f"{position:010} 00000 n \n")
        position += len(parts[-1])
    trailer = f"trailer\n<< /Size {len(table)} /Root 1 0 R >>\nstartxref\n{position}\n%%EOF\n"
    return "".join([*parts, f"xref\n0 {len(table)}\n", *table, trailer]).encode("latin-1")


PLOT = base64.b64encode(random.Random(0).randbytes(6000)).decode()


def plot_cell(source, id):
    data = {"image/png": PLOT, "text/plain": "<Figure>"}
    outputs = [nbformat.v4.new_output("display_data", data)]
    return nbformat.v4.new_code_cell(source, id=id, execution_count=1, outputs=outputs)


def notebook(cells=None):
    """The text that Jupyter would save."""
    if cells is None:
        cells = [
            nbformat.v4.new_markdown_cell("# Café", id="title"),
            plot_cell("x = 1\nplot(x)", "plot"),
            nbformat.v4.new_code_cell("y = 2", id="last"),
        ]
    return nbformat.v4.writes(nbformat.v4.new_notebook(cells=cells)) + "\n"
