"""TOML's dates and times, which a caller can send only as strings."""

import re
from contextlib import suppress
from datetime import date, time
from typing import Any

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?"
_MOMENT = re.compile(rf"{_DATE}(?:[Tt ]{_TIME}(?:[Zz]|[+-][0-9]{{2}}:[0-9]{{2}})?)?|{_TIME}")


def with_dates_kept(old: Any, new: Any) -> Any:
    """`new`, in which a string that spells a date, and takes the place of one, is a date."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_dates_kept(old.get(key), each) for key, each in new.items()}
    if isinstance(old, list) and isinstance(new, list) and old:
        last = len(old) - 1
        return [with_dates_kept(old[min(at, last)], each) for at, each in enumerate(new)]
    if isinstance(old, date | time) and isinstance(new, str) and _MOMENT.fullmatch(new):
        import tomli

        with suppress(tomli.TOMLDecodeError):
            return tomli.loads(f"key = {new}")["key"]
    return new
