"""The `notebook.*` operations, judged by nbformat."""

import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell

from support.repos import write
from support.samples import notebook


def op(verb, **fields):
    return {"op": f"notebook.{verb}", "path": "a.ipynb", **fields}


def valid(project):
    """The notebook. `nbformat.validate` would repair missing and repeated ids, with a warning."""
    data = json.loads((project / "a.ipynb").read_bytes())
    assert not list(nbformat.validator.iter_validate(data))
    ids = [cell["id"] for cell in data["cells"] if "id" in cell]
    assert len(set(ids)) == len(ids)
    return data


def sources(project):
    return ["".join(cell["source"]) for cell in valid(project)["cells"]]


SAVED = {
    "Jupyter": lambda text: text.encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: json.dumps(json.loads(text), indent="\t").encode(),
    "one line": lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_result_is_byte_for_byte_what_its_writer_would_save(plan, project, form):
    write(project, {"a.ipynb": SAVED[form](notebook())})
    said = plan(
        op("replace", cell="plot", content="é = 2\r\nplot(é)"),
        op("insert", cell=0, content="Intro\n", cell_type="markdown"),
        op("insert", content="z"),
        op("delete", cell="last"),
    )
    assert "cell 1 still has the outputs of its old source" in said
    first, *_, last = (cell["id"] for cell in valid(project)["cells"])
    title, plot, _ = nbformat.reads(notebook(), 4).cells
    plot.source = "é = 2\nplot(é)"
    cells = [new_markdown_cell("Intro\n", id=first), title, plot, new_code_cell("z", id=last)]
    assert plan.files() == {"a.ipynb": SAVED[form](notebook(cells))}


def test_any_run_of_operations_leaves_a_valid_notebook(plan, project):
    step = st.tuples(
        st.sampled_from(["replace", "insert", "delete"]),
        st.integers(0, 5),
        st.text('a"\\\n\u2028é😀', max_size=5),
        st.sampled_from(["code", "markdown", "raw"]),
    )

    @settings(max_examples=25)
    @given(st.lists(step, min_size=1, max_size=8))
    def check(steps):
        write(project, {"a.ipynb": notebook()})
        expected, operations = sources(project), []
        for verb, number, content, kind in steps:
            verb = verb if expected else "insert"
            at = number % (len(expected) + (verb == "insert"))
            expected[at : at + (verb != "insert")] = [] if verb == "delete" else [content]
            more = {} if verb == "delete" else {"content": content, "cell_type": kind}
            operations.append(op(verb, cell=at, **more))
        plan(*operations)
        assert sources(project) == expected

    check()


def test_a_change_of_type_says_what_the_cell_lost(plan, project):
    write(project, {"a.ipynb": notebook()})
    assert "lost its outputs" in plan(op("replace", cell=1, content="a", cell_type="markdown"))
    assert valid(project)["cells"][1].keys() == {"cell_type", "id", "metadata", "source"}


def test_an_older_notebook_gets_no_id_and_keeps_its_nan(plan, project):
    text = '{"cells": [], "metadata": {"loss": NaN}, "nbformat": 4, "nbformat_minor": 2}'
    write(project, {"a.ipynb": text})
    plan(op("insert", content="a"))
    assert "id" not in valid(project)["cells"][0] and b": NaN}" in plan.files()["a.ipynb"]


def test_a_cell_that_is_missing_or_in_doubt_is_refused(plan, project):
    write(project, {"a.ipynb": notebook([new_code_cell(name, id=name) for name in "10"])})
    assert "has 2 cells" in plan.refused("no_match", op("delete", cell=2))
    assert "cells=true" in plan.refused("no_match", op("delete", cell="gone"))
    assert '"index:0" or "index:1"' in plan.refused("ambiguous", op("delete", cell="1"))
    assert "markdown" in plan.refused("invalid_input", op("insert", content="", cell_type="md"))
    plan(op("replace", cell="id:1", content="a"), op("replace", cell="index:1", content="b"))
    assert sources(project) == ["a", "b"]


def test_a_server_takes_a_cell_as_a_number_or_text_and_undo_restores_it(loom, project):
    write(project, {"a.ipynb": notebook()})
    rename = {"op": "replace", "path": "a.ipynb", "old_string": "y = 2", "new_string": "y = 3"}
    loom.call("execute_plan", operations=[op("delete", cell=0), op("delete", cell="0"), rename])
    assert sources(project) == ["y = 3"]
    loom.call("undo")
    assert (project / "a.ipynb").read_text() == notebook()
