"""Threads, descriptors and memory of a server and its workers, sampled through a long run."""

from collections import defaultdict
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil

MEASURES = ("threads", "descriptors", "MiB")


class Trend(NamedTuple):
    name: str
    early: list[float]
    late: list[float]
    """The medians of MEASURES over the second fifth of the samples, and over the last."""
    grown: list[str]
    """The measures that gained more than a fifth."""


class Growth:
    def __init__(self, server):
        self._server = server
        self._samples = defaultdict(list)
        self._totals = []

    def sample(self, workers):
        total = [0, 0, 0]
        for process in [self._server, *workers]:
            with suppress(psutil.Error):
                sample = process.num_threads(), process.num_fds(), process.memory_info().rss >> 20
                self._samples[process].append(sample)
                if process != self._server:
                    total = [a + b for a, b in zip(total, sample, strict=True)]
        self._totals.append(total)

    def of_the_whole(self):
        """Kills make the number of workers swing, so this needs many samples."""
        if len(self._totals) >= 100:
            yield _trend("the server", self._samples[self._server])
            yield _trend("all workers and keepers", self._totals)

    def of_each_process(self):
        """Every worker that grew, or else the one that gained the most memory."""
        trends = [
            _trend(f"worker {process.pid}, in the calm", samples, slack=2)
            for process, samples in self._samples.items()
            if process != self._server and len(samples) >= 20
        ]
        trends.sort(key=lambda trend: trend.late[-1] - trend.early[-1])
        return [trend for trend in trends if trend.grown] or trends[-1:]


def _trend(name, samples, slack=0):
    """`slack` is for a process that holds so little that one call in progress would show."""
    fifth = len(samples) // 5
    early, late = (
        [median(column) for column in zip(*part, strict=True)]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    rows = zip(MEASURES, early, late, strict=True)
    return Trend(name, early, late, [measure for measure, a, b in rows if b > a * 1.2 + slack])
