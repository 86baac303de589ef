import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import FileWrite, Server
from loom_tools.documents.tools import DocGet, DocSet
from support.calls import refused

pytestmark = pytest.mark.slow


@pytest.fixture
def docs(project):
    with Server(tools=[DocGet, DocSet, FileWrite], project=project).start() as running:
        yield running


def test_a_value_is_stored_as_it_arrives_and_read_back_as_json(docs, project):
    for name, text in [("f.json", "{}"), ("f.toml", ""), ("f.yaml", "z: 1\n")]:
        (project / name).write_text(text)
        for value in ["8080", "", "true", "é", 8080, False, [1, "a"], {"b": 1.5}]:
            docs.call("doc_set", path=name, selector="a.v", value=value)
            shown = docs.call("doc_get", path=name, selector="a.v")
            assert shown == json.dumps(value, indent=2, ensure_ascii=False)


def test_a_set_shows_its_diff_and_a_dry_run_writes_nothing(docs, project):
    file = project / "f.json"
    file.write_text(text := '{\n // note\n "a": 1,\n "big": 1.10e400,\n}')
    call = {"path": "f.json", "selector": "a", "value_json": "2"}
    dry = docs.call("doc_set", **call, dry_run=True)
    assert '- "a": 1,\n+ "a": 2,\n' in dry and file.read_text() == text
    assert docs.call("doc_set", **call).startswith(dry.partition("dry run")[0] + "change: ")
    assert file.read_text() == text.replace('"a": 1', '"a": 2')
    assert "already holds" in docs.call("doc_set", **call)
    assert docs.call("doc_get", path="f.json", selector="big") == "1.10e400"


def test_encoding_bom_line_ends_and_undecodable_bytes_are_kept(docs, project):
    file, text = project / "f.toml", "# über\r\na = 1\r\n"
    for codec in ["utf-8", "utf-8-sig", "utf-16", "latin-1"]:
        file.write_bytes(text.encode(codec))
        docs.call("doc_set", path="f.toml", selector="b", value=2)
        assert file.read_bytes() == f"{text}b = 2\r\n".encode(codec)
        assert docs.call("doc_get", path="f.toml", selector="a") == "1"


def test_a_set_at_an_anchor_names_the_places_that_follow(docs, project):
    (project / "f.yaml").write_text("a: &a 1\nl:\n" + "- *a\n" * 12)
    said = docs.call("doc_set", path="f.yaml", selector="a", value=2)
    assert "through an anchor: l[0], l[1], " in said and "l[9], and 2 more" in said
    assert docs.call("doc_get", path="f.yaml", selector="l[-1]") == "2"


def test_a_get_counts_as_a_read_for_drift(docs, project):
    (project / "f.json").write_text('{"a": 1}')
    docs.call("doc_get", path="f.json", selector="a")
    (project / "f.json").write_text('{"a": 2}')
    refused(docs, "stale", "file_write", path="f.json", content="{}")
    docs.call("doc_get", path="f.json", selector="a")
    docs.call("file_write", path="f.json", content="{}")


def test_what_json_lacks_is_read_as_strings(docs, project):
    (project / "f.toml").write_text("d = 2020-01-02\nn = inf\n")
    assert json.loads(docs.call("doc_get", path="f.toml")) == {"d": "2020-01-02", "n": "inf"}


def test_a_long_value_is_cut_with_its_keys_named(docs, project):
    (project / "f.json").write_text(json.dumps({"long": list(range(20_000)), "last": 1}))
    assert docs.call("doc_get", path="f.json").endswith("select one of its keys: long, last")


def test_a_file_that_is_no_document_is_refused_by_both_tools(docs, project):
    (project / "big.json").write_text(" " * (8 << 20) + "1")
    (project / "broken.json").write_text("{")
    (project / "binary.json").write_bytes(b"\0")
    (project / "notes.txt").write_text("{}")
    for path, kind in {
        "big.json": "too_large",
        "broken.json": "parse_error",
        "binary.json": "binary",
        "notes.txt": "invalid_input",
        "absent.json": "not_found",
        "../out.json": "outside_project",
    }.items():
        assert path in refused(docs, kind, "doc_get", path=path)
        assert path in refused(docs, kind, "doc_set", path=path, selector="a", value="1")


def test_sets_made_at_once_all_land(docs, project):
    (project / "f.json").write_text("{}")
    with ThreadPoolExecutor(4) as pool:
        for n in range(20):
            pool.submit(docs.call, "doc_set", path="f.json", selector=f"k{n}", value=n)
    assert json.loads((project / "f.json").read_text()) == {f"k{n}": n for n in range(20)}


SAVED = {
    "f.json5": "{\n\tné: 'café', // é\n\tn: 1,\n}\n",
    "f.jsonl": '{"né": "café", "n": 1}\n',
    "f.toml": '"né" = "café"\nn = 1\nt = {\n\ta = 2,\n}\n',
    "f.yaml": "né: café\n\t\nn: 1\n",
    "f.md": "---\nné: café\nn: 1\n---\n\n# Café\n",
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_format_is_read_and_edited_however_it_was_saved(docs, project, end):
    for name, text in SAVED.items():
        file, text, top = project / name, text.replace("\n", end), "[0]." * name.endswith("jsonl")
        for codec in "utf-8-sig", "utf-16", "utf-16-be", "cp1252":
            file.write_bytes(text.encode(codec))
            call = {"path": name} | (
                {"encoding": codec} if codec in ("utf-16-be", "cp1252") else {}
            )
            assert docs.call("doc_get", **call, selector=f"{top}né") == '"café"'
            docs.call("doc_set", **call, selector=f"{top}n", value_json="7")
            assert file.read_bytes() == text.replace("1", "7").encode(codec)


def test_a_read_in_an_unnamed_encoding_says_so(docs, project):
    (project / "f.json").write_bytes('{"a": "café", "né": 1}'.encode("cp1252"))
    (project / "f.yaml").write_bytes("a: café".encode("cp1252"))
    shown, note = docs.call("doc_get", path="f.json", selector="a").split("\n")
    assert shown == '"caf\ufffd"' and "pass encoding" in note
    assert "pass encoding" in refused(docs, "no_match", "doc_get", path="f.json", selector="né")
    assert "Pass encoding" in refused(docs, "parse_error", "doc_get", path="f.yaml")


def test_half_of_an_escaped_pair_is_shown_as_its_escape(docs, project):
    (project / "f.json").write_text(text := '"\\ud83d \\udc80"')
    assert docs.call("doc_get", path="f.json") == text


def test_a_read_and_a_set_carry_their_notes(docs, project):
    (project / "f.yaml").write_text("kube: 1.30\nmode: 0755\nName: !Ref Env\n")
    assert docs.call("doc_get", path="f.yaml", selector="kube") == "1.30"
    assert docs.call("doc_get", path="f.yaml").endswith(
        "}\n[loom] mode is written 0755; Name is written !Ref Env"
    )
    said = docs.call("doc_set", path="f.yaml", selector="Name", value="my-shop")
    assert "+Name: !Ref my-shop\n" in said and "[loom] kept the tag !Ref on Name" in said
