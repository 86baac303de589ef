from loom_tools import annotators
from loom_tools.documents.tools import DocGet, DocSet
from loom_tools.files.edit import FileEdit
from loom_tools.files.read import FileRead
from loom_tools.files.write import FileWrite
from loom_tools.plans.tool import ExecutePlan


def test_an_added_annotator_hears_of_every_read_and_write(direct, monkeypatch):
    def tell(ctx, files):
        for file in files:
            ctx.note(f"{'wrote' if file.written else 'read'} {file.path}")

    monkeypatch.setattr(annotators, "ANNOTATORS", [*annotators.ANNOTATORS, tell])
    path = "a.json"
    replace = {"op": "replace", "path": path, "old": "three", "new": "four"}
    for tool, arguments, verb in [
        (FileWrite, {"path": path, "content": '{"a": "one"}\n'}, "wrote"),
        (FileEdit, {"path": path, "old_string": "one", "new_string": "two"}, "wrote"),
        (DocSet, {"path": path, "selector": "a", "value": "three"}, "wrote"),
        (ExecutePlan, {"operations": [replace]}, "wrote"),
        (FileRead, {"path": path}, "read"),
        (DocGet, {"path": path}, "read"),
    ]:
        assert f"[loom] {verb} {path}" in direct(tool, **arguments)
