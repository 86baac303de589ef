from loom_tools.lsp.diagnostics import problems_in


def item(line, message, **more):
    return {"range": {"start": {"line": line, "character": 0}}, "message": message, **more}


def test_errors_and_warnings_print_as_one_line_each_in_order():
    items = [
        item(8, "Not assignable.\n  Types differ.\n\ninfo: see the manual", severity=1, code=2322),
        item(3, "unused", severity=4),
        item(0, "deprecated", severity=2),
        item(9, "x" * 400),
    ]
    assert list(map(str, problems_in("a.ts", items))) == [
        "a.ts:1: warning: deprecated",
        "a.ts:9: error: Not assignable. Types differ. [2322]",
        f"a.ts:10: error: {'x' * 300}…",
    ]
