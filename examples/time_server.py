"""The time in any zone, and conversion between zones: `python time_server.py`."""

import argparse
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field

from loom import Server, ToolError, tool

Zone = Annotated[str, Field(description="An IANA name, such as Europe/Lisbon")]
zones = cache(available_timezones)


@dataclass
class Moment:
    timezone: str
    datetime: str
    day_of_week: str
    is_dst: bool


@dataclass
class Conversion:
    source: Moment
    target: Moment
    time_difference: str


def zone(name: str) -> ZoneInfo:
    if name not in zones():
        raise ToolError(f"{name!r} is not a time zone. Use an IANA name, such as Europe/Lisbon.")
    return ZoneInfo(name)


def moment(at: datetime) -> Moment:
    return Moment(str(at.tzinfo), at.isoformat(timespec="seconds"), f"{at:%A}", bool(at.dst()))


@tool(structured=True, read_only=True)
def get_current_time(timezone: Zone) -> Moment:
    """Tell the time in a zone."""
    return moment(datetime.now(zone(timezone)))


@tool(structured=True, read_only=True, errors=(ValueError,))
def convert_time(
    source_timezone: Zone,
    time: Annotated[str, Field(description="HH:MM, on the 24-hour clock")],
    target_timezone: Zone,
) -> Conversion:
    """Convert a time of today from one zone to another."""
    here, clock = zone(source_timezone), datetime.strptime(time, "%H:%M").time()
    source = datetime.combine(datetime.now(here), clock, here)
    if source.astimezone(UTC).astimezone(here).time() != clock:
        raise ToolError(f"The clocks of {here} skip {time} today. Choose another time.")
    target = source.astimezone(zone(target_timezone))
    ahead = target.replace(tzinfo=None) - source.replace(tzinfo=None)
    return Conversion(moment(source), moment(target), f"{ahead.total_seconds() / 3600:+g}h")


if __name__ == "__main__":
    system = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local-timezone", default=system if system in zones() else "UTC")
    if (local := parser.parse_args().local_timezone) not in zones():
        parser.error(f"{local!r} is not an IANA time zone")
    advice = f"If the user names no time zone, use {local}."
    Server("time", tools=[get_current_time, convert_time], instructions=advice).run()
