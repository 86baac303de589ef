"""Recording a call of every plan operation and git operation, with each field that it takes."""

from loom import Server
from loom_tools.git.tool import _HANDLERS, _variant
from loom_tools.plans.table import OPERATIONS
from release.recording.saving import save
from release.replay import plan_outcome

FILES = {
    "a.txt": "one two one\n",
    "b.txt": "two  \nend",
    "c.json": '{"port": 1, "tags": ["a"], "server": {"tls": false}}\n',
    "d.md": "## A\n\n- x\n\n## B\n\n| k | v |\n|---|---|\n| 1 | 2 |\n",
    "e.py": "def f():\n    print(1)\n",
    "f.py": "print(2)\n",
}
_TEXTS = {"glob": "*.txt", "exclude": ["a.txt"]}
_REWRITE = {"pattern": "print($A)", "new": "log($A)"}
_ADD = [{"path": "a.txt", "content": "x\n"}, {"path": "n.txt", "content": "x\n", "force": True}]
_MOVE = [{"from": "a.txt", "to": "n/a.txt"}, {"path": "a.txt", "to": "b.txt", "force": True}]


def _doc(*cases):
    return [{"path": "c.json", **case} for case in cases]


def _values(selector):
    return _doc({"selector": selector, "value": "2"}, {"selector": selector, "value_json": "2"})


def _md(heading, **fields):
    return [{"path": "d.md", "heading": heading, **fields}]


PLANS = {
    "file.create": [{"path": "n.txt"}, {"path": "a.txt", "content": "x\n", "force": True}],
    "file.append": _ADD,
    "file.prepend": _ADD,
    "file.delete": [{"path": "a.txt"}, {"path": "missing.txt", "force": True}],
    "file.rename": _MOVE,
    "file.copy": _MOVE,
    "replace": [
        {"path": "a.txt", "old": "two", "new": "2"},
        {"path": "a.txt", "old": "o(n)e", "new": "\\1", "regex": True, "replace_all": True},
        {**_TEXTS, "old": "two", "new": "2", "expect": 1},
    ],
    "patch.apply": [{"diff": "--- a/f.py\n+++ b/f.py\n@@ -1 +1 @@\n-print(2)\n+print(3)\n"}],
    "doc.set": _values("port"),
    "doc.ensure": _values("host"),
    "doc.append": _values("tags"),
    "doc.prepend": _values("tags"),
    "doc.merge": _doc(
        {"value_json": '{"port": 2}'}, {"selector": "server", "value": {"tls": True}}
    ),
    "doc.delete": _doc({"selector": "port"}),
    "doc.move": _doc({"selector": "port", "to": "server.port"}),
    "md.replace_section": _md("## A", content="Text."),
    "md.insert_after_heading": _md("## A", content="Text."),
    "md.insert_after_section": _md("## A", content="## C\n\nText."),
    "md.insert_before_heading": _md("## B", content="## C\n\nText."),
    "md.move_section": _md("## A", after="## B") + _md("## B", before="## A"),
    "md.upsert_bullet": _md("## A", bullet="y"),
    "md.table_append": _md("## B", row="| 3 | 4 |"),
    "tidy.fix": [
        {"path": "b.txt"},
        {"path": "b.txt", "ensure_final_newline": True, "normalize_eol": "lf"},
        {**_TEXTS, "trim_trailing_whitespace": True, "normalize_eol": "crlf"},
    ],
    "code.replace": [{"path": "e.py", "name": "f", "content": "def f():\n    return 0"}],
    "code.rewrite": [
        {"path": "e.py", **_REWRITE},
        {"glob": "*.py", "exclude": ["e.py"], "expect": 1, **_REWRITE},
    ],
}
ENVELOPE = {
    "version": 1,
    "strict": True,
    "write_policy": {
        "ensure_final_newline": True,
        "trim_trailing_whitespace": True,
        "normalize_eol": "crlf",
    },
    "operations": [{"op": "file.create", "path": "n.txt", "content": "x \ny"}],
}
"""The `plan` argument, which is accepted but not published."""

_A = {"files": ["a.txt"]}
GIT = [
    ("status", {}, "a.txt"),
    ("status", _A, "a.txt"),
    ("diff", {}, "+second"),
    ("diff", {**_A, "ref": "HEAD", "stat": True}, "a.txt"),
    ("add", _A, ""),
    ("diff", {"staged": True}, "+second"),
    ("reset", _A, ""),
    ("stash", {"action": "push", "message": "Aside", **_A}, ""),
    ("stash", {"action": "list"}, "Aside"),
    ("stash", {"action": "show", "ref": "0", "stat": True, **_A}, "a.txt"),
    ("stash", {"action": "apply", "ref": "0"}, ""),
    ("stash", {}, ""),
    ("stash", {"action": "pop", "ref": "0"}, ""),
    ("commit", {"message": "Add a line", **_A}, "Add a line"),
    ("log", {}, "Add a line"),
    ("log", {**_A, "ref": "main", "count": 1, "search": "second", "stat": True}, "Add a line"),
    ("log", {"file": "a.txt", "lines": "2-2"}, "Add a line"),
    ("show", {}, "+second"),
    ("show", {"ref": "HEAD", "stat": True, **_A}, "a.txt"),
    ("show", {"ref": "HEAD~1:a.txt"}, "first"),
    ("blame", {"file": "a.txt", "lines": "2", "ref": "HEAD"}, "second"),
    ("branch", {"name": "old", "create": True, "ref": "HEAD~1"}, ""),
    ("switch", {"name": "new", "create": True, "ref": "old"}, ""),
    ("switch", {"name": "main"}, ""),
    ("branch", {}, "new"),
]
"""In order, in a repository whose a.txt has gained a line. The last is a part of the answer."""


def plans(root):
    for op, row in OPERATIONS.items():
        fields = set(row.fields.replace("*", "").replace("|", " ").split())
        assert fields == {field for case in PLANS[op] for field in case}, op
    tree = {name: ["644", text] for name, text in FILES.items()}
    calls = [{"operations": [{"op": op, **case}]} for op in PLANS for case in PLANS[op]]
    with Server(project=root).start() as running:
        cases = [
            {"arguments": arguments, "changes": plan_outcome(running, root, tree, arguments)}
            for arguments in [*calls, {"plan": ENVELOPE}]
        ]
    save("plans", {"tree": tree, "cases": cases})


def git(root):
    used = {name: set() for name in _HANDLERS}
    for operation, args, _ in GIT:
        used[_variant(operation, args)] |= {"files" if key == "file" else key for key in args}
    used["branch"].add("name")  # With a name, it is "branch create".
    assert used == {name: set(handler.fields.split()) for name, handler in _HANDLERS.items()}
    cases = [
        {
            "arguments": {"operation": operation, "args": args},
            "says": says,
            "writes": _HANDLERS[_variant(operation, args)].writes,
        }
        for operation, args, says in GIT
    ]
    save("git", cases)


PARTS = plans, git
