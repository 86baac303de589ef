"""The YAML document, and the checks of edits whose effect can reach past their own bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import KEEP, Change, Edit, Path, Remark, gathered, intended
from loom_tools.documents.splicing import past
from loom_tools.documents.values import same
from loom_tools.documents.yaml.anchors import Spread, differences
from loom_tools.documents.yaml.changes import carried
from loom_tools.documents.yaml.editor import Editor
from loom_tools.documents.yaml.nodes import Node
from loom_tools.documents.yaml.reader import BLOCK_HEADER, read
from loom_tools.documents.yaml.remarks import own_tag, placed, remarks
from loom_tools.documents.yaml.source import YamlText, line_and_column, without_last_break


class YamlDocument:
    def __init__(self, text: str, name: str) -> None:
        self._reader = read(text, name)
        self._roots = [root.entry.value for root in self._reader.roots]
        values = [root.value for root in self._roots] or [None]
        self.data: Any = values if len(values) > 1 else values[0]

    def remarks(self) -> Iterator[Remark]:
        return remarks(self._roots, self._reader.text)

    def tags(self) -> dict[Path, str]:
        if not self._reader.has_tags:
            return {}
        text = self._reader.text
        return {path: tag for path, _, node in placed(self._roots) if (tag := own_tag(node, text))}

    def following(self, edits: Sequence[Edit]) -> list[Edit]:
        if not self._reader.aliases:
            return []
        change = gathered(edits)
        return list(differences(intended(self.data, change), self._after(change)))

    def _after(self, change: Change) -> Any:
        """The data after a change, which reaches every place that uses an anchor in it."""
        if not self._reader.aliases or change.value is not KEEP:
            return intended(self.data, change)
        return Spread(self._reader.text).documents(self._roots, change)

    def edited(self, edits: Sequence[Edit]) -> str:
        change = gathered(edits)
        written = gathered(carried(edits, self._roots, self._reader.text))
        # A new block scalar would take in a comment indented below it; a quoted one cannot.
        for block_scalars in (True, False):
            editor = Editor(self._reader, block_scalars)
            editor.run(written)
            source, wrote_block = editor.source, editor.writer.wrote_block_scalar
            shared = source.touched(self._reader.aliases)
            has_block = self._reader.styles["|"] or self._reader.styles[">"]
            certain = not (shared or wrote_block or (source.unterminated and has_block))
            for text in self._endings(source):
                if certain or self._gives(text, change):
                    return text
            if not wrote_block:
                break
        if shared:
            raise self._shared_error(shared[0])
        raise ToolError(
            f"This edit would change more of {self._reader.name} than it names, because of how "
            "the lines around it are laid out. Make it with file_edit."
        )

    def _endings(self, source: YamlText) -> Iterator[str]:
        """The result, best first. The end of the file is part of a block scalar that reaches it."""
        text = source.result()
        if not source.unterminated:
            yield text
            return
        yield without_last_break(text)
        yield text
        leaf = self._roots[-1].last_leaf() if self._roots else None
        if leaf and leaf.is_block_scalar and not source.is_replaced(leaf.body):
            end = past(BLOCK_HEADER, source.text, leaf.body)
            source.splice(leaf.body, end, source.text[leaf.body : end].replace("+", "") + "-")
            yield without_last_break(source.result())
            yield source.result()

    def _gives(self, text: str, change: Change) -> bool:
        try:
            data = YamlDocument(text, self._reader.name).data
        except ToolError as error:
            if error.kind != "parse_error":
                raise
            return False
        return same(data, self._after(change))

    def _shared_error(self, node: Node) -> ToolError:
        text, aliases = self._reader.text, self._reader.aliases[node]
        lines = ", ".join(str(line_and_column(text, alias.start)[0]) for alias in aliases[:5])
        return ToolError(
            f"This edit would break other places in {self._reader.name}: it touches the "
            f"anchor &{node.anchor} on line {line_and_column(text, node.start)[0]}, which "
            f"*{node.anchor} uses on line{'s' if len(aliases) > 1 else ''} {lines}"
            f"{' and more' if len(aliases) > 5 else ''}. "
            "Change or delete those first, or use file_edit."
        )
