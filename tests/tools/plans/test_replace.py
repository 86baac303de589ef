import pytest

from support.repos import write


def replace(old, new, **fields):
    return {"op": "replace", "old": old, "new": new, **fields}


@pytest.mark.parametrize(
    ("text", "old", "new", "result"),
    [
        ("a=1 b=2", r"(\w)=(?P<n>\d)", r"\g<n>0\\\1$1", r"10\a$1 20\b$1"),
        ("ab b", r"(a)?b", r"[\1]", "[a] []"),
        ("a\r\nb\nc\r\n", r"^(.)$", r"\1\n-", "a\r\n-\r\nb\n-\nc\r\n-\r\n"),
        ("a\r\nb\r\n", r"\r", "", "a\nb\n"),
        ("a\r\nb\r\n", r"\x0D", "", "a\nb\n"),
        ("a\nb\n", "^", "# ", "# a\n# b\n"),
        ("a\na\n", r"\Aa", "b", "b\na\n"),
        ("café caf écaf caf", r"\bcaf\b", "X", "café X écaf X"),
        ("Café cafés élan", r"(?i)\b(café|élan)\b", "X", "X cafés X"),
        ("é à naïve", r"\b\w+\b", r"<\0>", "<é> <à> <naïve>"),
        ("foobar foo", r"\b(foo|foobar)\b", "X", "X X"),
        ("\udcfc n=1", r"n=(\d)", r"m=\1", "\udcfc m=1"),
        ("a.b", r"\Qa.", "", "b"),
    ],
)
def test_a_regex_replaces_what_it_says(plan, project, text, old, new, result):
    write(project, {"f": text.encode(errors="surrogateescape")})
    plan(replace(old, new, path="f", regex=True, replace_all=True))
    assert plan.files() == {"f": result.encode(errors="surrogateescape")}


def test_literal_text_is_inserted_as_typed(plan, project):
    write(project, {"f": "x=OLD"})
    plan(replace("OLD", r"$$ $& \1 \g<0>", path="f"))
    assert plan.files() == {"f": rb"x=$$ $& \1 \g<0>"}


@pytest.mark.parametrize(
    ("kind", "old", "new", "said"),
    [
        ("no_match", "(x+x+)+y", "", "Nothing matches"),
        ("too_large", "x", "y", "200,000"),
        ("too_large", "x+", r"\0" * 400, "64 MiB"),
        ("invalid_input", "x(?=x)", "", "Look-around"),
        ("invalid_input", "(x", "", "Bad regex"),
        ("invalid_input", "(x)", r"\2", "no such group"),
    ],
)
def test_a_regex_that_cannot_work_is_refused(plan, project, kind, old, new, said):
    write(project, {"f": "x" * 200_001})
    assert said in plan.refused(kind, replace(old, new, path="f", regex=True))


@pytest.mark.parametrize("regex", [False, True])
def test_several_matches_in_one_file_need_replace_all_or_expect(plan, project, regex):
    write(project, {"f": "a\nb\na\n"})
    assert "lines 1, 3" in plan.refused("ambiguous", replace("a", "c", path="f", regex=regex))
    assert "2 in f" in plan.refused("no_match", replace("a", "c", path="f", regex=regex, expect=3))
    plan(replace("a", "c", path="f", regex=regex, expect=2))
    assert plan.files() == {"f": b"c\nb\nc\n"}


def test_a_glob_passes_over_what_is_excluded_ignored_secret_or_binary(plan, project):
    left = {".gitignore": b"out/\n", "out/a": b"x", ".env": b"x", "image": b"\0x", "none": b"-"}
    left |= {"vendor/a": b"x", "d/a.lock": b"x", "b.min": b"x"}
    write(project, left | {"d/a": "x x"})
    (project / "link").symlink_to("d/a")
    shown = plan(replace("x", "xy", glob="**/*", exclude=["vendor", "*.lock, *.min"]))
    assert plan.files() == left | {"d/a": b"xy xy", "link": b"xy xy"}
    assert "2 replacements in 1 file" in shown


def test_a_glob_fails_only_if_nothing_matches(plan, project):
    write(project, {"a.py": "x"})
    assert "Nothing matches" in plan.refused("no_match", replace("y", "", glob="*.py"))
    assert "No text file" in plan.refused("no_match", replace("x", "", glob="*.go"))
