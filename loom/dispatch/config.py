"""`Server(config=...)`, and how it travels to a worker's process.

It goes as a pickle over the worker's socket, so it is never on a command line, in the environment
or in a file. Pickles go only that way: the server reads none that a worker made.
"""

import base64
import io
import pickle
from functools import cached_property
from types import FunctionType
from typing import Any

from loom.dispatch.locate import Reference, find, refer_by_name


class Config:
    """It holds the value so that no `repr` shows it, and no comparison runs the value's code."""

    def __init__(self, value: object) -> None:
        self.value = value

    @cached_property
    def packed(self) -> str:
        """Raises TypeError, with the reason, if a worker's process could not rebuild it."""
        try:
            return base64.b64encode(_checked_pickle(self.value)).decode()
        except Exception as error:
            # Someone else's message may quote the value, which may be a secret.
            own = isinstance(error, TypeError | pickle.PicklingError)
            reason = str(error).rstrip(".") if own else f"copying it raised {type(error).__name__}"
            raise TypeError(
                f"config{_culprit(self.value)} cannot reach a worker process: {reason}. "
                "Pass plain data, and open files and connections in `setup`."
            ) from None


def unpack(packed: str) -> Any:
    """In a worker's process, the value that `Config.packed` stands for."""
    return _Unpickler(base64.b64decode(packed), find).load()


class _Pickler(pickle.Pickler):
    """Classes and functions go as references, because a worker's `__main__` is not the script."""

    def __init__(self, output: io.BytesIO) -> None:
        super().__init__(output)
        self.referred: dict[Reference, object] = {}

    def persistent_id(self, value: object) -> Reference | None:
        if not isinstance(value, type | FunctionType) or value.__module__ == "builtins":
            return None
        reference = refer_by_name(value)
        self.referred[reference] = value
        return reference


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, resolve: Any) -> None:
        super().__init__(io.BytesIO(data))
        self._resolve = resolve

    def persistent_load(self, reference: Reference) -> Any:
        return self._resolve(reference)


def _checked_pickle(value: object) -> bytes:
    """It is loaded once here, since some objects can be pickled but not rebuilt."""
    output = io.BytesIO()
    pickler = _Pickler(output)
    pickler.dump(value)
    _Unpickler(output.getvalue(), pickler.referred.get).load()
    return output.getvalue()


def _culprit(value: object) -> str:
    """The first entry or attribute that cannot travel, as it is written after `config`."""
    if isinstance(value, dict):
        parts = {f"[{key!r}]": each for key, each in value.items()}
    else:
        parts = {f".{key}": each for key, each in getattr(value, "__dict__", {}).items()}
    for name, each in parts.items():
        try:
            _checked_pickle(each)
        except Exception:
            return name
    return ""
