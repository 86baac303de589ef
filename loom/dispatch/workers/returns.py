"""What a function returned, as a Result. A tool, a resource and a prompt each have their way."""

import json
from collections.abc import Callable
from typing import Any

from loom_tools import Result
from loom_tools.api.content import Attachment, Message, contents, valid


def _of_tool(value: Any) -> Result:
    if isinstance(value, Result):
        result = value
    elif value is None or isinstance(value, str):
        result = Result(value or "")
    elif isinstance(value, Attachment):
        result = Result(blocks=[value.block()])
    elif isinstance(value, list | tuple) and any(isinstance(each, Attachment) for each in value):
        result = Result(blocks=[block for each in value for block in _blocks(_of_tool(each))])
    else:
        text = to_json(value)
        result = Result(text, data=json.loads(text))
    return result


def with_images_vetted(result: Result, function: Callable[..., Any]) -> Result:
    """Loom's own tools have checked theirs."""
    from loom_tools.files.image_blocks import vetted

    if str(getattr(function, "__module__", "")).startswith("loom_tools."):
        return result
    blocks, notes = vetted(result.blocks)
    return result._replace(blocks=blocks, notes=[*result.notes, *notes])


def _blocks(result: Result) -> list[dict[str, Any]]:
    text = [{"type": "text", "text": result.render()}] if result.text else []
    return [*text, *result.blocks]


def _of_resource(value: Any) -> Result:
    """`data` is one entry of `contents`, whole, with the media type that the value suggests."""
    if isinstance(value, Attachment):
        data, mime_type = value.data, value.mime_type
    elif isinstance(value, str):
        data, mime_type = value, "text/plain"
    elif isinstance(value, bytes):
        data, mime_type = value, "application/octet-stream"
    else:
        data, mime_type = to_json(value), "application/json"
    return Result(data={"mimeType": mime_type, **contents(data)})


def _of_prompt(value: Any) -> Result:
    """`data` is the messages."""
    messages = []
    for each in value if type(value) in (list, tuple) else [value]:
        role, content = each if isinstance(each, Message) else Message("user", each)
        if role not in ("user", "assistant"):
            raise ValueError(f'The role of a Message is "user" or "assistant", not {role!r}.')
        if isinstance(content, str):
            messages.append({"role": role, "content": {"type": "text", "text": valid(content)}})
        elif isinstance(content, Attachment):
            messages.append({"role": role, "content": content.block()})
        else:
            raise TypeError(
                f"A prompt cannot hold {type(content).__name__}. "
                "Return text, an Image, Audio, a Document, a Message, or a list of those."
            )
    return Result(data=messages)


RETURNS: dict[str, Callable[[Any], Result]] = {
    "tool": _of_tool,
    "resource": _of_resource,
    "prompt": _of_prompt,
}


def to_json(value: Any) -> str:
    """Pydantic is imported only for a value that is more than JSON data."""
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)
