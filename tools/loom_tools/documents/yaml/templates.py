"""Telling the tags of Helm, Jinja and ERB templates from YAML's own syntax.

A tag inside quotes or a block scalar is text, as Ansible and GitHub Actions use it.
"""

import re

from loom_tools.documents.yaml.nodes import Node

_CLOSERS = {"{{": "}}", "{%": "%}", "<%": "%>"}
_OPENER = re.compile(r"\{\{|\{%|<%")
_REST_OF_LINE = re.compile(r"[^\r\n]{0,500}")
# A line that the template runs. YAML would fold it into the plain scalar above.
_STATEMENT = re.compile(
    r"[\r\n][ \t]*+(\{%|<%(?!=)|\{\{-|\{\{ *+(?:[.$]|/\*"
    r"|(?:if|else|end|range|with|include|template|toYaml|tpl)\b))"
)
_UNQUOTED_TAG = re.compile(
    r"""(?<!\S)#.*|(?<![^\s\[{,])(?:"[^"]*+"|'[^']*+')|((?<!\$)\{\{|\{%|\{#|<%)"""
)


def is_placeholder(node: Node, text: str) -> bool:
    """Whether a flow mapping is really `{{ name }}`."""
    return node.flow and text.startswith("{{", node.body) and text.endswith("}}", 0, node.end)


def tag_misread_in(node: Node, text: str) -> int | None:
    """Where a tag starts that this plain scalar swallows, or cuts at a `: ` or a ` #`."""
    if statement := _STATEMENT.search(text, node.body, node.end):
        return statement.start(1)
    for opener in list(_OPENER.finditer(text, node.body, node.end))[-1:]:
        closer = _CLOSERS[opener[0]]
        rest = _REST_OF_LINE.match(text, node.end)
        if closer not in text[opener.end() : node.end] and rest and closer in rest[0]:
            return opener.start()
    return None


def tag_in(line: str) -> int | None:
    """Where a line has a tag outside quotes and comments."""
    return next((match.start() for match in _UNQUOTED_TAG.finditer(line) if match[1]), None)
