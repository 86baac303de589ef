"""Keeping what a result holds besides its text within a client's limit.

Structured content that does not fit is dropped with a note, or is `too_large` if the tool has an
output schema. An embedded resource's text is cut as any text is.
"""

import json
from typing import Any

from loom.dispatch.schema.output import Output
from loom_tools import Budget, Result
from loom_tools.api.result import cut

_LEAST_WORTH_KEEPING = 400


def bounded(result: Result, budget: Budget, output: Output) -> Result:
    """A result whose content fits once `render` has cut its text, and that keeps to its schema."""
    if result.structured:
        result = _with_structure_bounded(result, budget, described=output.schema is not None)
    elif output.schema is not None and not result.error:
        said = "The tool publishes an output schema, but this result has no structured content."
        result = _failed(result._replace(error="command_failed"), said, budget)
    if result.blocks:
        result = _with_resources_bounded(_with_texts_joined(result, budget), budget, output.relayed)
    return result


def _with_structure_bounded(result: Result, budget: Budget, *, described: bool) -> Result:
    """Structured content is whole or absent, because a program would take a part for the whole."""
    try:
        data = json.dumps(result.data, ensure_ascii=False, allow_nan=False)
    except ValueError:
        said = "The tool ran, but its structured content holds nan or inf, which JSON cannot carry."
        return _failed(result._replace(error="crashed", structured=False), said, budget)
    if not (result.text or any(block["type"] == "text" for block in result.blocks)):
        result = result._replace(text=data)
    if described and result.error:  # The TypeScript client holds even a failure to the schema.
        return result._replace(structured=False)
    if (size := budget.size(data)) <= budget.limit:  # Some clients give the model this instead.
        return result
    if not described:
        notes = [*result.notes, "the structured content is too large, and was left out"]
        return result._replace(notes=notes, structured=False)
    said = (
        f"The tool ran, but its structured content is {size:,} {_unit(budget)}, and the limit is "
        f"{budget.limit:,}. Ask for less, or have the user raise mcp.max_result_bytes."
    )
    return _failed(result._replace(error="too_large", structured=False), said, budget)


def _failed(result: Result, said: str, budget: Budget) -> Result:
    """The tool has done its work, so as much of its text as fits follows the reason."""
    room = budget.text - budget.size(f"error[{result.error}]: {said}\n")
    text = result.text if budget.size(result.text) <= room else cut(result.text, budget, room)
    return result._replace(text=f"{said}\n{text}".rstrip())


def _with_texts_joined(result: Result, budget: Budget) -> Result:
    """Text that would pass the limit elsewhere moves to the main text, which `render` cuts."""
    texts = _texts(result)
    if not texts or budget.size("\n".join([result.render(budget), *texts])) <= budget.limit:
        return result
    others = [block for block in result.blocks if block["type"] != "text"]
    return result._replace(text="\n".join(filter(None, [result.text, *texts])), blocks=others)


def _with_resources_bounded(result: Result, budget: Budget, relayed: bool) -> Result:
    """Embedded resources get the room that the text leaves, in their order."""
    if not any(_is_counted(block, relayed) for block in result.blocks):
        return result
    room = budget.text - budget.size("\n".join([result.render(budget), *_texts(result)]))
    blocks, notes = [], []
    for block in result.blocks:
        if not _is_counted(block, relayed):
            blocks.append(block)
            continue
        resource = block["resource"]
        size = budget.size(resource.get("text", resource.get("blob", "")))
        if size <= room:
            blocks.append(block)
            room -= size
            continue
        fate = "left out"
        if "text" in resource and room >= _LEAST_WORTH_KEEPING:
            text = cut(resource["text"], budget, room)
            blocks.append(block | {"resource": resource | {"text": text}})
            fate, room = "cut", room - budget.size(text)
        notes.append(
            f"the resource {resource['uri']} is {size:,} {_unit(budget)}, and was {fate}; "
            "ask for less, or read it by its URI if the server offers that"
        )
    return _with_texts_joined(result._replace(blocks=blocks, notes=[*result.notes, *notes]), budget)


def _is_counted(block: dict[str, Any], relayed: bool) -> bool:
    """Images are not counted, nor is a binary file that one of the server's own tools attaches."""
    if block["type"] != "resource":
        return False
    resource = block["resource"]
    return "text" in resource or (relayed and not resource.get("mimeType", "").startswith("image/"))


def _texts(result: Result) -> list[str]:
    return [block["text"] for block in result.blocks if block["type"] == "text"]


def _unit(budget: Budget) -> str:
    return "bytes" if budget.in_bytes else "characters"
