"""The editor, which walks the changes and the tree together and picks each value's splices."""

from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import KEEP, UNCHANGED, Change
from loom_tools.documents.yaml.changes import Tagged, copied, copied_key, narrowed
from loom_tools.documents.yaml.entries import Plan, edit_block, edit_flow
from loom_tools.documents.yaml.nodes import Child, Node, Root, key_of
from loom_tools.documents.yaml.reader import Reader
from loom_tools.documents.yaml.source import YamlText
from loom_tools.documents.yaml.values import replace
from loom_tools.documents.yaml.writer import Writer, is_filled


class Editor:
    def __init__(self, reader: Reader, block_scalars: bool) -> None:
        self.source = YamlText(reader.text)
        self.writer = Writer(reader, self.source, block_scalars)
        self._reader = reader
        self._pending: list[tuple[Node | None, Child, Change]] = []

    def run(self, change: Change) -> None:
        roots = self._reader.roots
        if not roots:
            end = len(self.source.text)
            if change.value is not KEEP:
                self.source.splice_lines(end, end, self._document(change.value, end))
        elif len(roots) == 1:
            self._pending.append((None, roots[0].entry, change))
        else:
            self._documents(roots, narrowed([root.entry.value.value for root in roots], change))
        while self._pending:
            self._value(*self._pending.pop())

    def _value(self, parent: Node | None, entry: Child, change: Change) -> None:
        node = entry.value
        change = narrowed(node.value, change)
        if change.value is not KEEP:
            replace(self.source, self.writer, parent, entry, change.value)
            return
        if not change.children and not change.inserts:
            return
        if node.target is None and not node.bare:
            children, plan = (self._mapping if node.kind == "mapping" else self._list)(node, change)
            if len(plan.removed) < len(node.entries):
                if plan.removed or plan.added:
                    (edit_flow if node.flow else edit_block)(self.source, self.writer, node, plan)
                self._pending += [(node, node.entries[index], child) for index, child in children]
                return
        value = copied(node, change, self.source.text)
        if node.tag and isinstance(value, Tagged):
            value = value.value
        replace(self.source, self.writer, parent, entry, value)

    def _list(self, node: Node, change: Change) -> tuple[list[tuple[int, Change]], Plan]:
        plan = Plan({index for index, child in change.children.items() if child.removed}, {})
        kept = -1
        for index in range(len(node.entries) + 1 if change.inserts else 0):
            if change.inserts.get(index):
                plan.added.setdefault(kept, []).extend(change.inserts[index])
            if index not in plan.removed:
                kept = index
        return [pair for pair in change.children.items() if not pair[1].removed], plan

    def _mapping(self, node: Node, change: Change) -> tuple[list[tuple[int, Change]], Plan]:
        text = self.source.text
        own = {key_of(e, text): index for index, e in enumerate(node.entries) if not e.merges}
        gone = {key for key, child in change.children.items() if child.removed}
        plan = Plan({own[key] for key in gone if key in own}, {})
        new: dict[Any, Any] = {}
        # `<<` cannot leave a key out, so to lose an inherited key a mapping copies the others.
        merged = (entry.value.value for entry in node.entries if entry.merges)
        sources = (one for each in merged for one in (each if isinstance(each, list) else [each]))
        unmerged = bool(gone) and not all(map(gone.isdisjoint, sources))
        if unmerged:
            plan.removed.update(index for index, entry in enumerate(node.entries) if entry.merges)
        children = []
        for key in {**node.members, **change.children} if unmerged else change.children:
            child = change.children.get(key, UNCHANGED)
            if child.removed:
                continue
            if key in own:
                children.append((own[key], child))
            elif key not in node.members:
                new[key] = child.value
            elif unmerged or narrowed(node.value[key], child) is not UNCHANGED:
                member = node.members[key]
                new[copied_key(key, member, text)] = copied(member.value, child, text)
        if new:
            kept = (i for i in reversed(range(len(node.entries))) if i not in plan.removed)
            plan.added[next(kept, -1)] = new
        return children, plan

    def _document(self, value: Any, at: int) -> list[str]:
        style = self.writer.style(at)
        if is_filled(value):
            return self.writer.block(value, style, 0)
        return [self.writer.inline(value, style, False)]

    def _documents(self, roots: list[Root], change: Change) -> None:
        source = self.source
        removed = {index for index, child in change.children.items() if child.removed}
        count = len(roots) - len(removed) + sum(map(len, change.inserts.values()))
        if change.value is not KEEP or count < 2:
            raise ToolError(
                f"{self._reader.name} holds several documents, so its data is a list, and with "
                "fewer than two it would no longer be one. Make this change with file_edit, or "
                "select one document, such as [0]."
            )
        starts = [root.start - source.column(root.start) for root in roots] + [len(source.text)]
        for index, start in enumerate(starts):
            lines = []
            for value in change.inserts.get(index, []):
                lines += ["---", *self._document(value, start)]
            if lines and index < len(roots) and index not in removed:
                if not roots[index].marked:
                    lines = [*lines[1:], "---"]
                elif source.text[start] == "%":
                    lines.append("...")
            source.splice_lines(start, starts[index + 1] if index in removed else start, lines)
        for index, child in change.children.items():
            if not child.removed:
                self._pending.append((None, roots[index].entry, child))
