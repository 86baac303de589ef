"""Seeded random edits of generated documents, with ruamel.yaml's Python loader as the judge."""

import copy
import itertools
import random
import re

import pytest
from ruamel.yaml import YAML

from loom_tools.documents.format import Insert, Put, Remove
from loom_tools.documents.yaml import YamlDocument
from loom_tools.errors import ToolError

pytestmark = pytest.mark.slow

SCALARS = ["1", "0x1F", "1.50", "~", "true", "a b", "é😀", "'it''s'", '"q\\n"', "!!str 5", "h:80"]
STRINGS = ["x", "", "no", "1.10", "a: b", "a #b", "- x", "😀", " x", "a\nb\n", "a\n\n b", "[", "'"]
VALUES = [*STRINGS, "a\n\n", "\t\x00\u2028", None, True, 7, -1.5, 1e22]


class Generator:
    """Writes untidy documents in which every key and comment is unique."""

    def __init__(self, rng, anchors=False):
        self.rng = rng
        self.count = itertools.count()
        self.anchors = [] if anchors else None

    def comment(self):
        return f"  # c{next(self.count)}" if self.rng.random() < 0.3 else ""

    def flow(self, column, depth):
        rng = self.rng
        keyed = rng.random() < 0.5
        parts = [
            (f"k{next(self.count)}: " if keyed else "")
            + (self.flow(column, depth - 1) if depth > 0 and rng.random() < 0.2 else scalar)
            for scalar in rng.choices(SCALARS, k=rng.randrange(4))
        ]
        inside = ", ".join(parts) + (rng.choice(["", ",", " "]) if parts else "")
        if parts and rng.random() < 0.3:
            indent = "\n" + " " * (column + 2)
            inside = "".join(f"{indent}{part},{self.comment()}" for part in parts[:-1])
            inside += f"{indent}{parts[-1]}{rng.choice(['', ','])}{self.comment()}{indent}"
        return "{" + inside + "}" if keyed else "[" + inside + "]"

    def value(self, column, depth, under_key):
        rng = self.rng
        roll, indent = rng.random(), " " * (column + 2)
        if self.anchors and rng.random() < 0.2:
            return f" *{rng.choice(self.anchors)}{self.comment()}\n"
        if depth and roll < 0.4:
            keyed, step = rng.random() < 0.6, rng.choice([2, 4])
            if not under_key and rng.random() < 0.7:
                return self.block(column + step, depth - 1, keyed)[column + 1 :]
            if under_key and not keyed and rng.random() < 0.5:
                step = 0
            below = self.block(column + step, depth - 1, keyed)
            if keyed and self.anchors is not None:
                self.anchors.append(f"a{next(self.count)}")
                return f" &{self.anchors[-1]}{self.comment()}\n{below}"
            return f"{self.comment()}\n{below}"
        if roll < 0.5:
            return f" {self.flow(column, depth)}{self.comment()}\n"
        if roll < 0.6:
            header = rng.choice(["|", "|-", "|+", ">", ">-"])
            return f" {header}{self.comment()}\n{indent}one\n\n{indent}two\n"
        if roll < 0.65:
            return f"{self.comment()}\n{indent}folded\n{indent}plain\n"
        return f"{rng.choice(['', *(' ' + text for text in SCALARS)])}{self.comment()}\n"

    def block(self, column, depth, keyed):
        rng, indent, text = self.rng, " " * column, ""
        if keyed and self.anchors and rng.random() < 0.3:
            text = f"{indent}<<: *{rng.choice(self.anchors)}\n"
        for _ in range(rng.randint(1, 4)):
            text += indent + (f"k{next(self.count)}:" if keyed else "-")
            text += self.value(column, depth, keyed)
            text += rng.choice(["", "", "", "\n", f"{indent}# c{next(self.count)}\n"])
        return text

    def document(self):
        rng = self.rng
        count = 1 if self.anchors is not None else rng.choice([1, 1, 1, 3])
        text = "---\n".join(self.block(0, 3, rng.random() < 0.8) for _ in range(count))
        if rng.random() < 0.2:
            text = text.rstrip("\n")
        ends = rng.choice([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])
        return re.sub("\n", lambda _: rng.choice(ends), text)


def loaded(text):
    documents = list(YAML(typ="safe", pure=True).load_all(text))
    return unshared(documents if len(documents) > 1 else documents[0])


def unshared(data):
    if isinstance(data, dict):
        return {key: unshared(value) for key, value in data.items()}
    return [unshared(item) for item in data] if isinstance(data, list) else data


def places(data, path=()):
    yield path, data
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from places(value, (*path, key))


def new_value(rng, depth=2):
    roll = rng.random() if depth else 1
    if roll < 0.2:
        return {rng.choice(STRINGS): new_value(rng, depth - 1) for _ in range(rng.randrange(3))}
    if roll < 0.4:
        return [new_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return rng.choice(VALUES)


def random_edits(rng, data, count):
    """Edits of which none lies inside another."""
    candidates = list(places(data))
    edits, taken = [], []
    for path, old in rng.choices(candidates, k=count):
        roll = rng.random()
        if isinstance(old, list) and (roll < 0.5 or not path):
            edit = Insert(path, rng.randint(0, len(old)), new_value(rng))
            path = (*path, ("before", edit.position))
        elif isinstance(old, dict) and (roll < 0.5 or not path):
            path = (*path, rng.choice(STRINGS))
            edit = Put(path, new_value(rng))
        else:
            edit = Remove(path) if path and rng.random() < 0.5 else Put(path, new_value(rng))
        if not any(path[: len(other)] == other[: len(path)] for other in taken):
            taken.append(path)
            edits.append(edit)
    return edits


def expected(data, edits):
    top = [unshared(data)]
    steps = []
    for edit in edits:
        *above, last = (0, *edit.path, *([edit.position] if isinstance(edit, Insert) else []))
        parent = top
        for step in above:
            parent = parent[step]
        order = last if isinstance(parent, list) else 0
        steps.append(((-order, isinstance(edit, Insert)), parent, last, edit))
    for _, parent, last, edit in sorted(steps, key=lambda step: step[0]):
        if isinstance(edit, Put):
            parent[last] = copy.deepcopy(edit.value)
        elif isinstance(edit, Insert):
            parent.insert(last, edit.value)
        else:
            del parent[last]
    return top[0]


def is_subsequence(short, long):
    remaining = iter(long)
    return all(item in remaining for item in short)


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_give_the_intended_data(seed):
    rng = random.Random(seed)
    for _ in range(20):
        text = Generator(rng, anchors=seed % 2).document()
        document = YamlDocument(text, "a.yaml")
        assert document.data == loaded(text)
        for turn in range(8):
            edits = random_edits(rng, document.data, rng.choice([1, 2, 8]))
            try:
                result = document.edited(edits)
            except ToolError as error:
                assert ("anchor" if seed % 2 else "several documents") in error.message
                continue
            found = YamlDocument(result, "a.yaml").data if turn else loaded(result)
            wanted = expected(expected(document.data, edits), document.following(edits))
            assert found == wanted, (text, edits)


@pytest.mark.parametrize("seed", range(3))
def test_setting_a_scalar_changes_only_its_own_bytes(seed):
    rng = random.Random(seed)
    for _ in range(30):
        text = Generator(rng).document()
        document = YamlDocument(text, "a.yaml")
        for path, old in places(document.data):
            for spelling, value in (("0x1F", 31), ("1.50", 1.5), ("é😀", "é😀"), ("h:80", "h:80")):
                if old == value:
                    assert document.edited([Put(path, "NEW")]).replace("NEW", spelling) == text


@pytest.mark.parametrize("seed", range(3))
def test_an_addition_keeps_every_byte_and_a_removal_adds_none(seed):
    rng = random.Random(seed)
    for _ in range(30):
        text = Generator(rng).document() + "\n"
        document = YamlDocument(text, "a.yaml")
        for path, old in places(document.data):
            if not isinstance(old, dict | list) or len(old) < 2:
                continue
            keys = list(old) if isinstance(old, dict) else range(len(old))
            if isinstance(old, dict):
                added = document.edited([Put((*path, "new"), 1)])
            else:
                added = document.edited([Insert(path, rng.randint(0, len(old)), 1)])
            assert is_subsequence(text, added)
            assert len(added) - len(text) < 40
            key = rng.choice(keys)
            removed = document.edited([Remove((*path, key))])
            assert is_subsequence(removed, text)
            inside = {step for place, _ in places(old[key], (key,)) for step in place}
            assert set(re.findall(r"k\d+", text)) - set(re.findall(r"k\d+", removed)) <= inside
