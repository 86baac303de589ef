"""What a function returned, as a Result. A tool, a resource and a prompt each have their way.

A list with any block in it gives one block an item, in order. An image is checked, and shrunk if
need be. The SDK's `CallToolResult` keeps its content, structured content and failure, but not its
`_meta`. The SDK's other results fail the call.
"""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from loom.dispatch.schema.sdk_objects import is_sdk_result, sdk_kinds
from loom_tools import Budget, Result, ToolError
from loom_tools.api.content import Attachment, Message, contents, valid

if TYPE_CHECKING:
    from loom.dispatch.schema.returned import Returned

_UNLIMITED = Budget(sys.maxsize)
"""For an item of a list. The reply is bounded as a whole."""
_SDK_BLOCKS = {"TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink"}


def _of_tool(value: Any) -> Result:
    if isinstance(value, Result):
        result = value
    elif value is None or isinstance(value, str):
        result = Result(value or "")
    elif isinstance(value, Attachment):
        result = Result(blocks=[value.block()])
    elif is_sdk_result(type(value)):
        result = _of_sdk_object(value)
    elif isinstance(value, list | tuple) and any(map(_is_content, {*map(type, value)})):
        result = Result(blocks=[block for each in value for block in _blocks(each)])
    else:
        text = to_json(value)
        result = Result(text, data=json.loads(text))
    return result


def of_structured_tool(returned: "Returned", value: Any) -> Result:
    """A whole result keeps its text and blocks, and its data is what is checked."""
    is_whole = isinstance(value, Result) or is_sdk_result(type(value))
    result = _of_tool(value) if is_whole else Result(data=value)
    if result.error:
        return result
    data = returned.data(result.data)
    text = result.text or (data if isinstance(data, str) else to_json(data))
    return result._replace(text=text, data=data, structured=True)


def _is_content(kind: type) -> bool:
    return issubclass(kind, Attachment) or is_sdk_result(kind)


def _of_sdk_object(value: Any) -> Result:
    if "CallToolResult" not in sdk_kinds(type(value)):
        return _of_blocks([_sdk_block(value)])
    result = _of_blocks([_sdk_block(each) for each in value.content])
    if value.structured_content is not None:
        data = json.loads(valid(to_json(value.structured_content)))
        result = result._replace(data=data, structured=True)
    return result._replace(error="command_failed") if value.is_error else result


def _of_blocks(blocks: list[dict[str, Any]]) -> Result:
    if blocks and blocks[0].keys() == {"type", "text"}:
        return Result(blocks[0]["text"], blocks[1:])
    return Result(blocks=blocks)


def _sdk_block(value: Any) -> dict[str, Any]:
    kinds = sdk_kinds(type(value))
    if "Image" in kinds:
        value = value.to_image_content()
    elif "Audio" in kinds:
        value = value.to_audio_content()
    elif not kinds & _SDK_BLOCKS:
        raise _refusal(value)
    block = value.model_dump(mode="json", by_alias=True, exclude_none=True)
    return dict(block)


def _refusal(value: Any) -> ToolError:
    return ToolError(
        f"The function ran, but Loom cannot send the SDK's {type(value).__name__} where it was "
        "returned. A tool may return a CallToolResult, content, or a flat list of content. "
        "A resource returns text, bytes or data. To ask the client something, use ctx.ask.",
        "crashed",
    )


def with_images_vetted(result: Result, function: Callable[..., Any]) -> Result:
    """Loom's own tools have checked theirs."""
    from loom_tools.files.image_blocks import vetted

    if str(getattr(function, "__module__", "")).startswith("loom_tools."):
        return result
    blocks, notes = vetted(result.blocks)
    return result._replace(blocks=blocks, notes=[*result.notes, *notes])


def _blocks(item: Any) -> list[dict[str, Any]]:
    if is_sdk_result(type(item)):
        return [_sdk_block(item)]
    result = _of_tool(item)
    text = [{"type": "text", "text": result.render(_UNLIMITED)}] if result.text else []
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

    if is_sdk_result(type(value)):
        raise _refusal(value)
    return to_jsonable_python(value)
