"""What a function may ask its client, with `ctx.ask`. Worker processes import this."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from loom.dispatch.schema.portable import Schema, inline
from loom_tools import ToolError
from loom_tools.api.context import Question

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")
Model = TypeVar("Model", bound="BaseModel")


class Form(Question[T | None]):
    """Ask the user to fill in a form. The answer is None if they decline or cancel."""

    method = "elicitation/create"

    @overload
    def __init__(self: "Form[Model]", message: str, fields: type[Model]) -> None: ...

    @overload
    def __init__(self: "Form[dict[str, Any]]", message: str, fields: Mapping[str, Any]) -> None: ...

    def __init__(self, message: str, fields: Any) -> None:
        """`fields` is a flat pydantic model, or a JSON Schema, whose answer is not checked."""
        self._model = None if isinstance(fields, Mapping) else fields
        schema = _flat(fields) if self._model else dict(fields)
        self.params = {"message": message, "requestedSchema": schema}

    def read(self, answer: dict[str, Any]) -> T | None:
        if answer["action"] != "accept":
            return None
        filled: Any = answer.get("content") or {}
        try:
            filled = self._model.model_validate(filled) if self._model else filled
        except ValueError as error:
            faults = error.errors()[:10]  # type: ignore[attr-defined]
            said = " ".join(f"{'.'.join(map(str, f['loc']))}: {f['msg']}." for f in faults)
            raise ToolError(f"The form was filled in wrongly. {said}") from error
        return filled  # type: ignore[no-any-return]


class Sample(Question[str]):
    """Ask the client's model to answer a prompt. The answer is its text."""

    method = "sampling/createMessage"

    def __init__(self, prompt: str, *, max_tokens: int = 1000, system: str | None = None) -> None:
        self.params = {
            "messages": [{"role": "user", "content": {"type": "text", "text": prompt}}],
            "maxTokens": max_tokens,
            **({"systemPrompt": system} if system else {}),
        }

    def read(self, answer: dict[str, Any]) -> str:
        return str(answer["content"].get("text", ""))


class Roots(Question[list[str]]):
    """Ask which folders the client has open. The answer is their `file://` URIs."""

    method = "roots/list"

    def __init__(self) -> None:
        self.params = {}

    def read(self, answer: dict[str, Any]) -> list[str]:
        return [root["uri"] for root in answer["roots"]]


def _flat(model: "type[BaseModel]") -> Schema:
    schema = inline(model.model_json_schema())
    fields = {}
    for name, field in schema["properties"].items():
        choices = field.get("type") == "array" and "enum" in field["items"]
        if not choices and field.get("type") not in ("string", "integer", "number", "boolean"):
            raise TypeError(
                f"A form cannot show {model.__name__}.{name}. "
                "Use text, a number, a bool, a Literal or a list of Literals."
            )
        fields[name] = {k: v for k, v in field.items() if k != "nullable" and v is not None}
    return {"type": "object", "properties": fields, "required": schema.get("required", [])}
