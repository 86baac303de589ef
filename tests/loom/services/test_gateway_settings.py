import pytest

from loom import Server, SettingsError
from loom.dispatch.schema.check import convert
from loom.project.settings import trust
from loom.project.settings.load import load
from loom.project.settings.model import Upstream
from loom.services.gateway import names
from support.repos import write
from support.schemas import assert_portable
from support.upstreams import configure, local, toml
from support.waiting import until


def test_servers_merge_by_name_and_field_once_trusted(project):
    mine = {"name": "docs", "url": "http://a", "headers": {"A": "1", "B": "1"}}
    configure(mine, {"name": "other", "command": "x"})
    theirs = {"name": "docs", "url": "http://b", "headers": {"B": "2"}}
    write(project, {".loom.toml": toml(theirs, {"name": "other", "enabled": False})})
    loaded = load(project)
    assert loaded.settings.mcp.servers == [
        Upstream(**mine),
        Upstream(name="other", command="x", enabled=False),
    ]
    trust.approve(project, loaded.sensitive)
    docs, _ = load(project).settings.mcp.servers
    assert (docs.url, docs.headers) == ("http://b", {"A": "1", "B": "2"})


@pytest.mark.parametrize(
    ("servers", "said"),
    [([{"name": "a"}] * 2, "two servers"), ([{"name": "a", "url": "u", "command": "c"}], "both")],
)
def test_a_contradiction_is_an_error(servers, said):
    configure(*servers)
    with pytest.raises(SettingsError, match=said):
        load(None)


def test_names_are_portable_distinct_and_do_not_depend_on_order():
    pairs = [
        ("a", "b-c"),
        ("a", "b_c"),
        ("a", "b.c"),
        ("file", "read"),
        ("a", "é" * 60),
        ("a-z", "x"),
    ]
    pairs += [("x", "y_z"), ("x_y", "z")]

    def named(pairs):
        offers = [
            (Upstream(name=server), {"name": tool, "inputSchema": {}}) for server, tool in pairs
        ]
        specs = names.specs(offers, ["file_read"])
        for spec in specs:
            assert_portable(spec.listing)
        return {tuple(spec.function): spec.name for spec in specs}

    chosen = named(pairs)
    assert chosen == named(pairs[::-1]) and len({*chosen.values(), "file_read"}) == 9
    assert (chosen["a", "b_c"], chosen["a-z", "x"]) == ("a_b_c", "a_z_x")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": 3},
        {"anyOf": [{"type": "string"}]},
        {"properties": {"a": True, "b": {"$ref": "#"}, "c": {"$ref": "elsewhere"}}},
        {"properties": {"a": {"type": "any"}, "b": {"type": "array", "items": [{}]}}},
        {"properties": {f"p{n}": {"$ref": f"#/properties/p{n + 1}"} for n in range(30)}},
    ],
)
def test_any_schema_comes_out_portable(schema):
    assert published(schema)[0]["type"] == "object"


def published(schema):
    [spec] = names.specs([(Upstream(name="a"), {"name": "b", "inputSchema": schema})], [])
    assert_portable(spec.listing)
    return spec.listing["inputSchema"], spec.published.schema


def record(*required, **fields):
    return {"type": "object", "properties": fields} | (
        {"required": [*required]} if required else {}
    )


TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
A, B = {"const": "a"}, {"const": "b"}


def list_of(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"anyOf": [TEXT | {"const": "a"}, TEXT | {"const": "b"}]}, TEXT | {"enum": ["a", "b"]}),
        ({"anyOf": [TEXT | {"const": "a"}, TEXT | {"pattern": "^x"}]}, TEXT),
        ({"anyOf": [WHOLE, TEXT]}, WHOLE | {"description": "May also be string."}),
        ({"type": ["integer", "string", "null"]}, WHOLE | {"description": "May also be string."}),
        (
            {"description": "A size.", "anyOf": [WHOLE, A]},
            WHOLE | {"description": 'A size. May also be {"type":"string","enum":["a"]}.'},
        ),
        (
            TEXT | {"format": "uri", "maxLength": 9, "title": "X"},
            TEXT | {"description": 'Must also fit {"format":"uri","maxLength":9}.'},
        ),
        ({"anyOf": [WHOLE, {"type": "number"}]}, {"type": "number"}),
        ({"anyOf": [{"const": "auto"}, TEXT]}, TEXT),
        ({"anyOf": [{"oneOf": [A, B]}, {"enum": ["c"]}]}, TEXT | {"enum": ["a", "b", "c"]}),
        ({"anyOf": [list_of(A), list_of(B)]}, list_of(TEXT | {"enum": ["a", "b"]})),
        (list_of([WHOLE, WHOLE]), list_of(WHOLE)),
        ({"anyOf": [WHOLE, {"$ref": "#/properties/x/anyOf/0"}]}, WHOLE),
        (record("b", b=TEXT) | {"allOf": [record("a", a=TEXT)]}, record("b", "a", a=TEXT, b=TEXT)),
        ({"allOf": [record("a", a=TEXT), record("b", b=WHOLE)]}, record("a", "b", a=TEXT, b=WHOLE)),
        (
            {"oneOf": [record("k", "a", k={"const": "x"}, a=TEXT), record("k", k={"const": "y"})]},
            record("k", k=TEXT | {"enum": ["x", "y"]}, a=TEXT),
        ),
        (
            record(a=TEXT, b=TEXT) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            record(a=TEXT, b=TEXT) | {"description": "Needs a, or b."},
        ),
        (record(a=TEXT) | {"required": True}, record(a=TEXT)),
    ],
)
def test_narrowing_keeps_the_inputs_that_it_can(theirs, ours):
    assert published(record(x=theirs))[0] == record(x=ours)


@pytest.mark.parametrize(
    "field", [{"anyOf": [WHOLE, {"type": "null"}]}, {"type": ["integer", "null"]}]
)
def test_a_required_argument_that_may_be_null_is_null_when_left_out(field):
    shown, kept = published(record("n", n=field))
    assert shown == record(n=WHOLE)
    assert [convert(kept, given) for given in ({}, {"n": "3"})] == [{"n": None}, {"n": 3}]


def test_a_reference_keeps_the_arguments_beside_it():
    schema = record("b", b=TEXT) | {"$ref": "#/$defs/base", "$defs": {"base": record("a", a=TEXT)}}
    assert published(schema)[0] == record("b", "a", a=TEXT, b=TEXT)


@pytest.mark.parametrize("join", ["allOf", "oneOf"])
def test_arguments_are_converted_inside_joined_objects(join):
    maybe = {"anyOf": [{"type": "null", "description": "None."}, TEXT]}
    other = record("k", "x", k=A, x=TEXT) if join == "oneOf" else record(k=TEXT)
    _, kept = published({join: [other, record("k", "m", k=B, m=maybe, n=WHOLE)]})
    assert convert(kept, {"k": "b", "n": "3"}) == {"k": "b", "m": None, "n": 3}


def test_a_faulty_enum_in_a_later_choice_does_not_stop_a_call():
    _, kept = published(record(x={"anyOf": [TEXT, record(n=WHOLE | {"enum": 3})]}))
    assert convert(kept, {"x": {"n": "1"}}) == {"x": {"n": 1}}


def test_the_trace_reaches_the_upstream_and_no_span_holds_a_secret(project, spans, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hunter2")
    configure(local("up", env={"KEY": "${MY_KEY}"}))
    with Server(project=project).start() as running:
        said = running.call("up_echo")
        with pytest.raises(Exception, match="MY_KEY"):
            running.call("up_refuse")
    [span] = until(lambda: [span for span in spans() if span.name == "execute_tool up_echo"])
    assert f"{span.context.trace_id:032x}" in said["traceparent"]
    assert not said["wants_progress"]
    assert not [span.name for span in spans() if "hunter2" in span.to_json()]
