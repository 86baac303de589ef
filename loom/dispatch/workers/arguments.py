"""Building the arguments that are more than JSON data, or that a `Field` describes."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, get_type_hints

from pydantic import ValidationError

from loom.dispatch.schema.adapters import argument_adapter
from loom_tools import ToolError
from loom_tools.api.fields import defaults, field_of


class RichArguments:
    def __init__(self, function: Callable[..., Any], names: Sequence[str]) -> None:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        fields = {name: field_of(parameters[name], hints[name]) for name in names}
        self._adapters = {name: argument_adapter(hints[name], fields[name]) for name in names}
        self._fields = {name: field for name, field in fields.items() if field}

    def build(self, arguments: dict[str, Any]) -> dict[str, Any]:
        built = dict(arguments)
        for name, adapter in self._adapters.items():
            if name not in arguments:
                continue
            try:
                built[name] = adapter.validate_python(arguments[name])
            except ValidationError as error:
                faults = error.errors()[:10]
                said = (f"{'.'.join(map(str, (name, *f['loc'])))}: {f['msg']}." for f in faults)
                raise ToolError(" ".join(said)) from error
        return built | defaults(self._fields, built)
