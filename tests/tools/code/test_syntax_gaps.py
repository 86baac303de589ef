"""Source that a grammar stumbles on, whether it is valid or not."""

import pytest

from loom_tools.syntax.checks import new_error_note
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.source import Source
from support.repos import write

CALLS = "interface A {\n <T>(a: T): void\n\n <T, U>(a: T, b: U): void\n}\n"
BRANCHES = """\
class A {
#if NEW
    void F() { if (a) {
#else
    void F() { if (b) {
#endif
    } }
#if NEW
#else
    void Old() { Load(); }
#endif
}
"""


def names(file, text):
    return [symbol.name for symbol in Source(text, language_of(file)).symbols]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.ts", CALLS),
        ("a.ts", "interface A<in out T> {}\nexport type * from './b'\n"),
        ("a.cs", BRANCHES),
        ("a.kt", "interface A { fun f() }\n"),
        ("a.swift", "func `it works`() {\n  nonisolated(unsafe) let a = b as? Int ?? 0\n}\n"),
        ("a.sh", "case $a in\n  -!(-*)[is]) b ;;\nesac\ncat <<E\nE\n"),
        ("a.php", "<ul class='a'>\n<?php if ($a): ?>\n<li><?= f('?>') ?></li>\n<?php endif ?>\n"),
        ("a.vue", '<script lang="tsx">\nconst a = () => <b>c</b>\n</script>\n'),
        ("a.vue", "<!-- <script> ) </script> -->\n<script src='a.js' />\n<p>)</p>\n"),
        ("a.svelte", '<script type="application/ld+json">{"a": 1, "b": 2}</script>\n'),
        ("a.svelte", "{@html `<script>)</script>`}\n"),
    ],
)
def test_valid_source_has_no_errors(file, text, end):
    assert Source(text.replace("\n", end), language_of(file)).errors() == []


@pytest.mark.parametrize(
    ("file", "valid", "broken"),
    [
        ("a.swift", 'class A {\n  isolated deinit { f("\\(g(")")) {") }\n}\n', "}"),
        (
            "a.kt",
            'fun f(a: A = B.of(C::class.java), b: () -> D) {\n  (a as B<C?>).d = "${e}("\n}',
            "}",
        ),
        ("a.sh", "a=${b[@]:1:$#-2}\nexec 3<>c\n", "if a; then\n"),
    ],
)
def test_an_edit_is_blamed_only_for_a_real_error(file, valid, broken):
    assert new_error_note(file, b"", valid.encode()) is None
    assert "syntax error" in new_error_note(file, b"", (valid + broken).encode())


def test_checking_a_shell_script_runs_none_of_it(tmp_path):
    script = f"touch {tmp_path}/ran\necho $(touch {tmp_path}/ran)\nif a; then\n"
    assert "syntax error" in new_error_note("a.sh", b"", script.encode())
    assert not (tmp_path / "ran").exists()


def test_every_branch_of_a_conditional_is_read(project, code):
    write(project, {"a.cs": BRANCHES})
    assert code("symbol", name="A.Old").startswith("a.cs:10-10 ")
    assert "a.cs:10:" in code("references", name="Load")


def test_types_after_generic_call_signatures_are_found(project, code):
    write(project, {"a.ts": CALLS * 3 + "export type Later = 1\n"})
    assert code("outline").splitlines()[-2:] == [
        "a.ts:11-15 interface A",
        "a.ts:16-16 export type Later = 1",
    ]
    assert code("symbol", name="Later").startswith("a.ts:16-16 ")


@pytest.mark.parametrize(
    ("file", "text", "later"),
    [
        (
            "a.ts",
            "type A = {\n  [a in\n    <(`\n}\n\ntype B = 1\n\nclass C {\n  f() {}\n}\n",
            "B C C.f",
        ),
        ("a.js", "class A {\n  f() {\n    g(`\n  }\n\n  h() {}\n}\n\nfunction i() {}\n", "A A.h i"),
        ("a.py", "def f():\n    g([\n\n\nclass B:\n    def h(self): ...\n", "B B.h"),
        ("a.rs", "fn f() {\n    g(|[ <\n}\n\nstruct B;\n\nfn h() {}\n", "B h"),
    ],
)
def test_definitions_after_a_syntax_error_are_found(file, text, later):
    assert set(later.split()) <= set(names(file, text))


def test_code_in_a_string_after_a_syntax_error_is_no_definition():
    assert names("a.js", "f(a b)\n\ng(`\n\nfunction h() {}\n\n`)\n") == []


def test_a_csharp_pattern_matches_a_method_or_is_refused(project, code):
    write(project, {"a.cs": "class A {\n  int F() => 1;\n  void G() { if (a) { b(); } }\n}\n"})
    assert code("search", pattern="int $F() => $X;").startswith("a.cs:2:")
    said = code("search", pattern="if ($A) { $$$B }", path="a.cs")
    assert "only as a method's body" in said
