import pytest

from support.repos import commit, git, write

M = "def a():\n    return 1\n\n\ndef b():\n    return 1\n"
B_EDITED = M[:-2] + "2\n"
NAMES = "--- a/m.py\n+++ b/m.py\n"
NEW = "--- /dev/null\n+++ b/n.py\n"
BODY = "-    return 1\n+    return 2\n"
UPDATE = "*** Update File: m.py\n"


def patch(diff):
    return {"op": "patch.apply", "diff": diff}


def envelope(text):
    return f"*** Begin Patch\n{text}*** End Patch\n"


both_forms = pytest.mark.parametrize(
    "form",
    [
        lambda hunks, name="m.py": patch(f"--- a/{name}\n+++ b/{name}\n{hunks}"),
        lambda hunks, name="m.py": patch(envelope(f"*** Update File: {name}\n{hunks}")),
    ],
    ids=["unified", "envelope"],
)
NAMING_B = [
    "@@ def b():",
    "@@ def b(): @@",
    "@@def b",
    "@@ b",
    "@@ ... @@ def b():",
    "@@ -X,Y +X,Y @@ def b():",
    "@@ -40 +40 @@ def b():",
    "@@\n@@ def b():",
    "@@\n def b():\n@@",
]


@both_forms
@pytest.mark.parametrize("header", NAMING_B)
def test_the_header_says_where_to_look_and_no_other_place_will_do(plan, project, form, header):
    write(project, {"m.py": M})
    plan(form(f"{header}\n{BODY}"))
    assert plan.files() == {"m.py": B_EDITED.encode()}
    assert "fits at line 2, but not" in plan.refused("no_match", form(f"{header}\n{BODY}"))


@both_forms
def test_a_named_block_ends_where_the_next_begins(plan, project, form):
    write(project, {"m.py": M})
    plan(form(f"@@ def a():\n{BODY}"))
    assert plan.files() == {"m.py": M.replace("1", "2", 1).encode()}
    plan.refused("no_match", form(f"@@ def a():\n{BODY}"))
    assert "does not have" in plan.refused("no_match", form(f"@@ def c():\n{BODY}"))


@both_forms
@pytest.mark.parametrize(
    ("name", "template", "header"),
    [
        (
            "m.py",
            "class AB:\n def m():\n  x\nclass A(B):\n def l():\n  x\n def m():\n  ?\n",
            "@@ class A\n@@ def m",
        ),
        ("m.py", "class B:\n def m():\n  x\nclass A:\n def m():\n  ?\n", "@@ class A @@ def m @@"),
        ("m.py", "def f(\n  a,\n):\n# why\n  ?\n\n@cache\ndef g():\n  x\n", "@@ def f("),
        ("m.py", "run()\ndef walk():\n  x\nasync def run():\n  ?\n", "@@ run"),
        ("m.c", "int f()\n{\n#if A\n  ?\n#endif\n}\nint g()\n{\n  x\n}\n", "@@ int f()"),
        ("m.css", ".a {\n  ?\n}\n#b {\n  x\n}\n", "@@ .a {"),
        ("m.cpp", "class A {\npublic:\n  ?\n};\nclass B {\n  x\n};\n", "@@ class A"),
        ("m.rb", "def f\n  ?\nend\n\ndef g\n  x\nend\n", "@@ def f"),
        ("m.yaml", "start:\n  ?\nend:\n  x\n", "@@ start:"),
        ("m.css", "#a {\n  ?\n}\n#b {\n  x\n}\n", "@@ #a {"),
        ("m.md", "## A\n### B\n```\n# c\n```\n  ?\n## D\n  x\n", "@@ ## A"),
        ("m.toml", "[a]\nk = 1\n  ?\n[b]\n  x\n", "@@ [a]"),
        ("m.txt", "  x\n  one\n  ?\n  x\n", "@@ one"),
    ],
)
def test_a_header_names_a_place_in_any_kind_of_file(plan, project, form, name, template, header):
    write(project, {name: template.replace("?", "x")})
    plan(form(f"{header}\n-  x\n+  y\n", name))
    assert plan.files() == {name: template.replace("?", "y").encode()}


@both_forms
@pytest.mark.parametrize("header", ["@@", "@@ ... @@", "@@ @@", "@@ def"])
def test_a_header_that_leaves_two_places_is_ambiguous(plan, project, form, header):
    write(project, {"m.py": M})
    assert "line 2 and at line 6" in plan.refused("ambiguous", form(f"{header}\n{BODY}"))


def test_valid_numbers_outrank_a_hint_above_them(plan, project):
    write(project, {"m.py": M})
    plan(patch(f"{NAMES}@@ -6 +6 @@ def a():\n{BODY}"))
    assert plan.files() == {"m.py": B_EDITED.encode()}


@pytest.mark.parametrize(
    "hunks",
    [
        f"@@ -2,1 +2,1 @@ def b():\n{BODY}",
        f"@@ -2,1 +2,1 @@ def b\n{BODY}",
        f"@@ -6,1 +6,1 @@ def b(x):\n{BODY}",
        "@@ -1,0 +1,1 @@ def b():\n+    # in b\n",
        f"@@ -6,0 +7 @@ def b():\n+# end\n@@ -2 +2 @@ def b():\n{BODY}",
    ],
)
def test_a_numbered_hunk_never_goes_above_its_hint(plan, project, hunks):
    write(project, {"m.py": B_EDITED})
    assert "but not under `def b" in plan.refused("no_match", patch(NAMES + hunks))


def test_a_moved_hunk_does_not_go_into_the_next_definition(plan, project):
    write(project, {"m.py": M.replace("1", "2", 1)})
    plan.refused("no_match", patch(f"{NAMES}@@ -2 +2 @@ def a():\n{BODY}"))


def test_a_moved_hunk_whose_hint_is_gone_gets_a_note(plan, project):
    write(project, {"m.py": B_EDITED})
    said = plan(patch(f"{NAMES}@@ -6 +6 @@ def c():\n{BODY}"))
    assert "went to line 2, and the file has no `def c():`" in said


@pytest.mark.parametrize(
    ("above", "attributes"),
    [
        ("def a():\n    pass\n@route(\n", ""),
        ("Title\n  text\n.. code::\n", ""),
        (f"def {'long_' * 20}():\n    pass\n@route(\n", ""),
        ("def a():\n    def inner():\n        pass\n    call(\n", "*.py diff=python\n"),
    ],
)
def test_gits_hint_need_not_enclose_a_moved_hunk(plan, project, tmp_path, above, attributes):
    old = above + "".join(f"    {number},\n" for number in range(9))
    repo = tmp_path / "repo"
    git(tmp_path, "init", "-q", "repo")
    commit(repo, {"m.py": old, ".gitattributes": attributes})
    write(repo, {"m.py": old.replace("5", "five")})
    write(project, {"m.py": "\n" + old})
    plan(patch(git(repo, "diff")))
    assert plan.files() == {"m.py": ("\n" + old.replace("5", "five")).encode()}


def test_a_new_file_gets_the_lines_beyond_its_count(plan):
    said = plan(patch(NEW + "@@ -0,0 +1,1 @@\n+import os\n\n+print(os.name)\n"))
    assert plan.files() == {"n.py": b"import os\n\nprint(os.name)\n"}
    assert "wrong counts" in said


@pytest.mark.parametrize(
    "diff",
    [
        f"{NAMES}@@ -5,3 +5,3 @@\n def b():\n{BODY}",
        f"{NAMES}@@ -5 +5 @@\n def b():\n{BODY}",
        f"{NAMES}@@ -3 +3 @@\n\n\n def b():\n{BODY}",
        f"```diff\n{NAMES}@@ -5,2 +5,9 @@\n def b():\n{BODY}```\n",
        f"{NAMES}@@ -1,2 +1,2 @@\n def a():\n@@ -6 +6 @@\n{BODY}",
        f"{NAMES}@@ -1,2 +1,2 @@\n def a():\n{NAMES}@@ -6 +6 @@\n{BODY}",
        envelope(f"{UPDATE}@@ -5,7 +5,9 @@\n def b():\n{BODY}"),
    ],
)
def test_wrong_counts_are_overruled_where_nothing_can_be_missing(plan, project, diff):
    write(project, {"m.py": M})
    assert "wrong counts, but all lines were applied: hunk 1 of m.py" in plan(patch(diff))
    assert plan.files() == {"m.py": B_EDITED.encode()}


@pytest.mark.parametrize(
    ("hunk", "applies"),
    [
        ("@@ -2,4 +2,4 @@| b|-c|+C| d", True),
        ("@@ -3,5 +3,5 @@|-c|+C| d| e| f", True),
        ("@@ -1,7 +1,7 @@| a| b|-c|+C| d| e", True),
        ("@@ -2,5 +2,5 @@| b|-c|+C| d", False),  # room for a change and its context
        ("@@ -1,5 +1,5 @@| a| b|-c|+C| d", False),
        ("@@ -1,4 +1,4 @@| a| b| c", False),
        ("@@ -2,4 +2,5 @@| b|-c|+C| d", False),
        ("@@ -2,7 +2,7 @@| b|-c|+C| d| e| f| g", False),  # room for a change to the last line
    ],
)
def test_high_counts_are_overruled_if_no_change_fits_in_the_gap(plan, project, hunk, applies):
    write(project, {"m.py": "a\nb\nc\nd\ne\nf\ng\nh\n"})
    diff = patch(NAMES + hunk.replace("|", "\n") + "\n")
    if applies:
        assert "wrong counts" in plan(diff)
        assert plan.files() == {"m.py": b"a\nb\nC\nd\ne\nf\ng\nh\n"}
    else:
        assert "cut short" in plan.refused("parse_error", diff)


WHOLE = f"{NAMES}@@ -6 +6 @@\n{BODY}"


@pytest.mark.parametrize(
    ("diff", "note"),
    [
        (envelope(WHOLE), ""),
        (envelope(UPDATE + WHOLE), ""),
        (envelope(f"{WHOLE}*** End of File\n"), ""),
        ("```\n" + envelope(f"{NAMES}@@ def b():\n{BODY}") + "```\n", ""),
        (f"{WHOLE}*** End Patch\n", ""),
        (f"{WHOLE}```\n", ""),
        (f"{NAMES}@@\n def b():\n{BODY}```", ""),
        (f"```diff\n{WHOLE}", "closing ``` is missing"),
        (f"*** Begin Patch\n{WHOLE}", "`*** End Patch` is missing"),
        (f"{WHOLE}This makes b return 2.\n", "in no hunk"),
        (f"git apply <<EOF\n{WHOLE}EOF\n", "in no hunk"),
        (f"{WHOLE}@@ -1 +1 @@\n def a():\nthat is all\n", "in no hunk"),
        (f"```diff\n{WHOLE}```\n- b returns 2\n", "in no hunk"),
    ],
)
def test_a_right_diff_applies_whatever_is_around_it(plan, project, diff, note):
    write(project, {"m.py": M})
    said = plan(patch(diff))
    assert plan.files() == {"m.py": B_EDITED.encode()}
    assert note in said if note else "in no hunk" not in said and "missing" not in said


@pytest.mark.parametrize(
    "diff",
    [
        f"{NAMES}@@ -1,3 +1,3 @@\n def a():\n{BODY}",
        f"{NAMES}@@ -6 +6,2 @@\n{BODY}",
        f"{NEW}@@ -0,0 +1,2 @@\n+x\n",
        f"```diff\n{WHOLE[:-3]}",
        f"```diff\n{NAMES}@@ def b():\n{BODY}",
        f"*** Begin Patch\n{NAMES}@@ def b():\n{BODY}",
        f"```diff\n{WHOLE}```\n```diff\n",
        f"{WHOLE}diff -u a/n.py b/n.py\n",
        f"{WHOLE}diff --git a/n.py b/n.py\n",
        f"{WHOLE}diff --git a/n.py b/n.py\nnew file mode 100644\nindex 0000000..587be6b\n",
        "diff --git a/m.py b/n.py\nsimilarity index 80%\nrename from m.py\nrename to n.py\n",
        f"*** Begin Patch\n{UPDATE}@@ def b():\n{BODY}",
    ],
)
def test_a_patch_that_may_have_been_cut_short_is_refused(plan, project, diff):
    write(project, {"m.py": M})
    assert "cut short" in plan.refused("parse_error", patch(diff))


@pytest.mark.parametrize(
    "diff",
    [
        f"{WHOLE}    print()\nprint()\n",
        f"{WHOLE}print()\n",
        f"{WHOLE}\nprint()\n+print()\n",
        f"{WHOLE}*** Delete File: m.py\n",
        f"{WHOLE}@@ def a():\n",
        f"+import os\n{WHOLE}",
        f"-    return 1\n{WHOLE}",
        f"{NEW}@@ -0,0 +1,1 @@\n+id\n1000000\n+2000000\n+3000000\n",
        f"{NEW}@@ -0,0 +1,1 @@\n+id\n1000000\n{WHOLE}",
        f"{NEW}@@ -0,0 +1,1 @@\n+To: a\nSubject: hi\n+\n+body\n",
        f"{NEW}@@\n+```\n+ls\n```\n",
        "--- /dev/null\n+++ b/n.md\n@@ -0,0 +1 @@\n+# Title\n\nSome text.\n",
        f"{WHOLE}\n1234567 more\n-def a():\n+def c():\n",
        f"abc1234 Fix\n{WHOLE}1234567 more\n-def a():\n+def c():\n",
        f"Subject: Fix\n{WHOLE}Subject: x\n-def a():\n+def c():\n",
        f"{WHOLE}-- \n1000\n+2000\n",
        f"{NEW}@@ -0,0 +1 @@\n+import os\n\nprint(os.name)\n",
        f"{NEW}@@\n+Run:\n```\nls\n```\n",
        envelope("*** Add File: n.py\n+import os\nprint(os.name)\n"),
        envelope("*** Rename File: m.py\n"),
        envelope(UPDATE),
        envelope(f"{UPDATE}@@ def b():\n{BODY}@@ def a():\n"),
        envelope(f"{UPDATE}@@ def b():\n{BODY}") + "+print()\n",
    ],
)
def test_a_line_that_cannot_be_applied_is_an_error(plan, project, diff):
    write(project, {"m.py": M})
    assert "Line " in plan.refused("parse_error", patch(diff))


def test_prose_after_a_hunk_is_pointed_out(plan, project):
    write(project, {"m.py": M})
    assert "line 7 of diff is in no hunk: Done." in plan(patch(f"{WHOLE}\nDone.\n"))
    assert plan.files() == {"m.py": B_EDITED.encode()}


@pytest.mark.parametrize(
    "command",
    ["format-patch --stdout -2", "log -p --stat --reverse -2", "log -p --oneline --reverse -2"],
)
def test_a_series_of_commits_applies_with_its_messages(plan, project, tmp_path, command):
    repo = tmp_path / "repo"
    git(tmp_path, "init", "-q", "repo")
    commit(repo, {"m.py": M})
    for text in (B_EDITED, B_EDITED + "- \n"):
        write(repo, {"m.py": text})
        git(repo, "commit", "-qam", "Change\n\n- one\n+ two\n```")
    write(project, {"m.py": M})
    assert "no hunk" not in plan(patch(git(repo, *command.split())))
    assert plan.files() == {"m.py": f"{B_EDITED}- \n".encode()}


@pytest.mark.parametrize("wrapped", ["{}", "```\n{}```", "apply_patch <<'EOF'\n{}EOF\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_envelope_adds_deletes_updates_and_moves(plan, project, wrapped, end):
    write(project, {"m.py": M, "old.bin": b"\0\1", "keep": "k\n", "log": "x\nx\n"})
    diff = envelope(
        f"{UPDATE}*** Move to: pkg/é m.py\n@@ def b():\n{BODY}\n"
        "*** Add File: pkg/new.py\n+one\n\n+--- two\n"
        "*** Add File: pkg/__init__.py\n"
        "*** Delete File: old.bin\n"
        "*** Update File: keep\n*** Move to: kept\n"
        "*** Update File: log\n-x\n+y\n*** End of File\n@@\n+z\n*** End of File\n"
    )
    plan(patch(wrapped.format(diff).replace("\n", end)))
    assert plan.files() == {
        "pkg/é m.py": B_EDITED.encode(),
        "pkg/new.py": b"one\n\n--- two\n",
        "pkg/__init__.py": b"",
        "kept": b"k\n",
        "log": b"x\ny\nz\n",
    }


def test_an_envelope_keeps_the_bom_the_line_ends_and_a_missing_final_newline(plan, project):
    def saved(text):
        return text.rstrip().replace("\n", "\r\n").encode("utf-8-sig")

    write(project, {"m.py": saved(M)})
    plan(patch(envelope(f"{UPDATE}@@ def a():\n{BODY}@@\n{BODY}+    # end\n")))
    assert plan.files() == {"m.py": saved(M.replace("1", "2") + "    # end")}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("already_exists", "*** Add File: m.py\n+x\n"),
        ("already_exists", f"{UPDATE}*** Move to: other\n"),
        ("not_found", "*** Delete File: absent\n"),
        ("not_found", "*** Update File: absent\n-x\n"),
        ("outside_project", "*** Add File: ../x\n+x\n"),
        ("outside_project", "*** Delete File: ../x\n"),
        ("outside_project", f"{UPDATE}*** Move to: ../x\n"),
        ("denied", f"{UPDATE}*** Move to: .env\n"),
        ("parse_error", "*** Add File:\n+x\n"),
        ("parse_error", f"{UPDATE}*** Move to:\n"),
        ("no_match", f"{UPDATE}@@ def b():\n{BODY}@@ def a():\n{BODY}"),
        ("no_match", f"{UPDATE}-def a():\n*** End of File\n"),
        ("no_match", f"{UPDATE}@@ def a():\n+    pass\n"),
    ],
)
def test_an_envelope_that_does_not_fit_changes_nothing(plan, project, kind, text):
    write(project, {"m.py": M, "other": "x\n"})
    plan.refused(kind, patch(envelope(f"*** Add File: first\n+x\n{text}")))
