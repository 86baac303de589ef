"""Random edits to random documents. The writers here put « and » around the text of the target."""

import copy
import json
import random
import re

import pytest
import tomli

from loom_tools import ToolError
from loom_tools.documents.operations import apply, get
from loom_tools.documents.selectors import parse, written

pytestmark = pytest.mark.slow

TEXTS = ["", "é", "a, b]", "// x", "/* x", "# x", 'q"', "it's", "\\", "a\nb", "}", "\t"]


def made(rng, depth, mapping=False):
    shape = "mapping" if mapping else rng.choice(["scalar"] * 2 + ["mapping", "list", "tables"])
    count = rng.randrange(4) + mapping
    if shape == "scalar" or depth <= 0:
        return rng.choice([rng.randrange(99), 1.5, True, rng.choice(TEXTS)])
    if shape == "mapping":
        keys = rng.sample(["a", "b", "c", "d-e", "f.g", "ü", "h i"], count)
        return {key: made(rng, depth - 1) for key in keys}
    return [made(rng, depth - 1, shape == "tables") for _ in range(count)]


def members(value):
    return list(value.items() if isinstance(value, dict) else enumerate(value))


def paths(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, each in members(value):
            yield from paths(each, (*path, key))


class Writer:
    def __init__(self, rng, target):
        self.rng, self.target = rng, target

    def marked(self, path, text):
        return f"«{text}»" if path and path == self.target else text

    def comment(self):
        return self.rng.choice(["", "", *self.comments])

    def bracketed(self, ends, parts, lines, trailing):
        indent = self.rng.choice(["  ", "\t", ""])
        text = ends[0]
        for position, (path, part) in enumerate(parts):
            part += "," * (position < len(parts) - 1 or trailing)
            if lines:
                text += "\n" + indent + self.marked(path, part + self.comment())
                text += self.rng.choice(["", "", "\n" + self.comment()])
            else:
                text += self.rng.choice(["", " "]) + self.marked(path, part)
        return text + "\n" * lines + ends[1]


class Json(Writer):
    comments = (' // "n", [', " /* n, ] */")

    def value(self, value, path=(), lines=True):
        if not isinstance(value, dict | list):
            return "1.50" if value == 1.5 else json.dumps(value, ensure_ascii=False)
        lines = lines and self.rng.random() < 0.7
        keyed = isinstance(value, dict)
        parts = [
            ((*path, key), f"{json.dumps(key)}: " * keyed + self.value(each, (*path, key), lines))
            for key, each in members(value)
        ]
        return self.bracketed("{}" if keyed else "[]", parts, lines, self.rng.random() < 0.3)

    def document(self, data):
        return "// top\n" + self.value(data) + self.rng.choice(["", "\n"])

    @staticmethod
    def read(text):
        for pattern in (r"//.*|/\*.*?\*/", r",(?=\s*[\]}])"):
            text = re.sub(r'("(?:[^"\\]|\\.)*")|' + pattern, lambda match: match[1] or "", text)
        return json.loads(text)


class Toml(Writer):
    comments = (' # "n", [', " # n = '")
    read = staticmethod(tomli.loads)

    def key(self, parts):
        names = (part for part in parts if isinstance(part, str))
        return ".".join(n if re.fullmatch("[a-z-]+", n) else json.dumps(n) for n in names)

    def value(self, value, path, lines=True):
        if isinstance(value, dict):
            parts = [part for key in value for part in self.pairs(value[key], path, (key,), False)]
            lines = lines and self.rng.random() < 0.3
            return self.bracketed("{}", parts, lines, lines and self.rng.random() < 0.5)
        if isinstance(value, list):
            lines = lines and self.rng.random() < 0.5
            parts = [((*path, n), self.value(v, (*path, n), lines)) for n, v in enumerate(value)]
            return self.bracketed("[]", parts, lines, self.rng.random() < 0.3)
        if isinstance(value, str) and self.rng.random() < 0.5 and "'" not in value:
            return f"'''{value}'''" if "\n" in value else f"'{value}'"
        return "1.50" if value == 1.5 else json.dumps(value, ensure_ascii=False)

    def owner(self, path):
        return self.target if self.target and path[: len(self.target)] == self.target else path

    def pairs(self, value, table, key, lines):
        if isinstance(value, dict) and value and self.rng.random() < 0.4:
            return [p for k in value for p in self.pairs(value[k], table, (*key, k), lines)]
        owner = self.owner(table + key) if len(self.target or ()) > len(table) else None
        return [(owner, f"{self.key(key)} = {self.value(value, table + key, lines)}")]

    def section(self, table, path):
        lines, nested = [], ""
        for key, value in table.items():
            tables = isinstance(value, list) and value and all(type(v) is dict for v in value)
            if tables and self.rng.random() < 0.7:
                nested += "".join(self.section(v, (*path, key, n)) for n, v in enumerate(value))
            elif isinstance(value, dict) and self.rng.random() < 0.6:
                nested += self.section(value, (*path, key))
            else:
                pairs = self.pairs(value, path, (key,), True)
                lines += [self.marked(owner, pair + self.comment()) for owner, pair in pairs]
        if path and (type(path[-1]) is int or lines or not nested or self.rng.random() < 0.5):
            header = f"[[{self.key(path)}]]" if type(path[-1]) is int else f"[{self.key(path)}]"
            lines.insert(0, self.rng.choice(["", "\n"]) + header + self.comment())
        own = "".join(line + "\n" for line in lines)
        return self.marked(self.owner(path), own) + self.rng.choice(["", "# n\n"]) + nested

    def document(self, data):
        return self.section(data, ())


def request(rng, data):
    """An operation, the path that it replaces or removes, and the data that it should give."""
    expected = copy.deepcopy(data)
    values = dict(paths(expected))
    path = rng.choice(list(values))
    old, new = values[path], made(rng, 2)
    op = rng.choice(["grow", "grow", "set", "delete", "move"]) if path else "grow"
    if op == "grow" and isinstance(old, dict):
        old["new"] = new
        return ("merge", written(path), {"value": {"new": new}}), None, expected
    if op == "grow" and isinstance(old, list):
        new = {"k": new} if old and isinstance(old[0], dict) else new
        op = rng.choice(["append", "prepend"])
        old.insert(len(old) * (op == "append"), new)
        return (op, written(path), {"value": new}), None, expected
    parent = values[path[:-1]]
    if op in ("grow", "set"):
        new = {"k": new} if isinstance(parent, list) and isinstance(old, dict) else new
        parent[path[-1]] = new
        return ("set", written(path), {"value": new}), path, expected
    del parent[path[-1]]
    if op == "delete":
        return (op, written(path), {}), path, expected
    to = rng.choice([p for p, v in values.items() if type(v) is dict and p[: len(path)] != path])
    values[to]["new"] = old
    return (op, written(path), {"to": written((*to, "new"))}), path, expected


def missing_from(sequence, wanted):
    """How many of `wanted` do not occur in `sequence`, in order."""
    lengths = [0] * (len(sequence) + 1)
    for item in wanted:
        above = lengths[:]
        for at, other in enumerate(sequence):
            lengths[at + 1] = above[at] + 1 if item == other else max(above[at + 1], lengths[at])
    return len(wanted) - lengths[-1]


def cases(writer, count):
    for seed in range(count):
        rng = random.Random(seed)
        data = made(rng, 3, mapping=True)
        call, target, expected = request(rng, data)
        marked = writer(rng, target).document(data).replace("\n", rng.choice(["\n", "\r\n"]))
        yield seed, data, call, marked, re.sub("[«»]", "", marked), expected


FORMATS = pytest.mark.parametrize(
    ("writer", "name"), [(Json, "f.json"), (Json, "f.json5"), (Toml, "f.toml")]
)


@FORMATS
def test_an_edit_gives_the_intended_data_and_keeps_what_is_outside_it(writer, name):
    for seed, _, (op, selector, arguments), marked, text, expected in cases(writer, 1500):
        edited = apply(text, name, op, selector, **arguments)
        story = f"seed {seed}: {op} {selector} {arguments}\n{marked}\n---\n{edited}"
        found = writer.read(edited)
        assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True), story
        outside = re.sub("«.*?»", "«", marked, flags=re.DOTALL)
        characters = iter(edited)
        assert all(each in characters for each in re.sub(r"[«,\s]", "", outside)), story
        # A neighbour may gain or lose a comma. One line may take in a member, or close up.
        lines = [line for line in outside.split("\n") if line.strip() and "«" not in line]
        kept = [[line.replace(",", "") for line in each] for each in (edited.split("\n"), lines)]
        allowed = {"set": 0, "delete": 2, "move": 3}.get(op, 1)
        assert missing_from(*kept) <= allowed + (op == "set" and "«" not in outside), story
        if "\r\n" in text:
            assert edited.count("\n") == edited.count("\r\n"), story


@FORMATS
def test_setting_a_scalar_changes_its_bytes_and_no_others(writer, name):
    for seed, data, _, _, text, _ in cases(writer, 300):
        for path in [path for path, value in paths(data) if type(value) is int]:
            old = str(get(text, name, written(path)))
            edited = apply(text, name, "set", written(path), value=777777)
            assert edited.replace("777777", old) == text, seed
            assert dict(paths(writer.read(edited)))[path] == 777777, seed


@FORMATS
def test_a_damaged_document_is_edited_or_called_broken(writer, name):
    rng, outcomes = random.Random(0), set()
    for _, _, _, _, text, _ in cases(writer, 1500):
        at = rng.randrange(len(text))
        text = (
            text[:at] + rng.choice(["", *"[]{},:\"'\\/*#=.\n\r0é"]) + text[at + rng.randrange(3) :]
        )
        try:
            edited = apply(text, name, "set", "new", value=1)
        except ToolError as error:
            assert re.search(r"line \d+, column \d+", error.message), text
            outcomes.add(error.kind)
        else:
            assert get(edited, name, "") == get(text, name, "") | {"new": 1}, text
            outcomes.add("edited")
    assert outcomes == {"parse_error", "edited"}


def test_any_selector_is_read_or_refused_and_any_key_can_be_selected():
    rng, outcomes = random.Random(0), set()
    for _ in range(10_000):
        text = "".join(rng.choices("ab..[[]]\"'\\*=-01 é\n", k=rng.randrange(9)))
        assert parse(written((text, 0, text))) == (text, 0, text)
        try:
            outcomes.add(type(parse(text)))
        except ToolError as error:
            outcomes.add(error.kind)
    assert outcomes == {tuple, "invalid_input"}
