import os

from loom_tools import TEXT_BUDGET
from support.calls import refused
from support.repos import write


def test_globs_match_as_documented(project, loom):
    names = ["a.py", ".h.py", "src/b.py", "src/c.ts", "src/deep/d.py", "app/[id].tsx"]
    write(project, dict.fromkeys(names, ""))
    cases = {
        ("*.py", "."): ".h.py a.py src/b.py src/deep/d.py",
        ("./*.py", "."): ".h.py a.py",
        ("src/*.{py,ts}", "."): "src/b.py src/c.ts",
        ("src/**/*.py", "."): "src/b.py src/deep/d.py",
        ("src/deep/", "."): "src/deep/d.py",
        ("**/[ab].p?", "."): "a.py src/b.py",
        ("!*.py", "."): "app/[id].tsx src/c.ts",
        ("!src/", ""): ".h.py a.py app/[id].tsx",
        ("[id].tsx", "."): "app/[id].tsx",
        ("*.py", "src"): "src/b.py src/deep/d.py",
        ("deep/*", "src"): "src/deep/d.py",
        ("src/deep/*", "src"): "src/deep/d.py",
        (f"{project}/src/*.py", "."): "src/b.py",
    }
    for (pattern, path), expected in cases.items():
        found = loom.call("file_search", pattern=pattern, path=path)
        assert sorted(found.splitlines()) == expected.split(), pattern


def test_a_glob_cannot_leave_the_project(project, loom):
    write(project, {"../secret": "needle\n"})
    for glob in ("../*", "..", "a/../../*", f"{project.parent}/*"):
        refused(loom, "outside_project", "file_search", pattern=glob)
        refused(loom, "outside_project", "content_search", pattern="needle", glob=glob)
    assert loom.call("file_search", pattern="{..,x}/*").startswith("No files")


def test_an_empty_or_explosive_glob_is_refused(loom):
    assert "*.py" in refused(loom, "invalid_input", "file_search", pattern="")
    assert "simpler" in refused(loom, "invalid_input", "file_search", pattern="{a,b}" * 30)


def test_the_newest_come_first_and_the_note_leads_to_the_rest(project, loom):
    for time, name in enumerate("bca"):
        write(project, {name: ""})
        os.utime(project / name, (time, time))
    assert loom.call("file_search", pattern="*", limit=2).startswith(
        "a\nc\n[loom] files 1-2 of 3; go on with offset=2"
    )
    assert loom.call("file_search", pattern="*", limit=2, offset=2) == "b"


def test_a_long_list_is_cut_at_a_whole_name(project, loom):
    write(project, {f"{n:0200}": "" for n in range(300)})
    *names, note = loom.call("file_search", pattern="*", limit=1000).splitlines()
    assert [len(name) for name in names] == [200] * (TEXT_BUDGET // 201)
    assert f"of 300; go on with offset={len(names)}" in note


def test_globs_take_lists_excluded_folders_and_literal_brackets(project, loom):
    page, slug = "app/[id]/page.tsx", "app/[[...slug]]/[x].ts"
    names = ["a.py", "b,c.js", "lib/vendor/x/v.py", page, slug]
    write(project, dict.fromkeys(names, ""))
    cases = {
        "app/[id]/*.tsx": [page],
        "[a]pp/[id]/*.{ts,tsx}": [page],
        "app/[[...slug]]/[x].*": [slug],
        "*.py, *.js": names[:3],
        "b,c.js": ["b,c.js"],
        "*.py,!vendor": ["a.py"],
        "!vendor,!app": names[:2],
        "!lib/vendor": ["a.py", "b,c.js", page, slug],
    }
    for pattern, expected in cases.items():
        found = loom.call("file_search", pattern=pattern)
        assert sorted(found.splitlines()) == sorted(expected), pattern


def test_a_glob_that_selects_no_file_is_told_from_a_pattern_with_no_hit(project, loom):
    write(project, {"a.py": "text"})
    assert "No files match the glob" in loom.call("content_search", pattern="x", glob="*.js")
    assert loom.call("content_search", pattern="y", glob="*.py").startswith("No matches")
