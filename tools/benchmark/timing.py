"""Timing two ways side by side, and the memory that one takes."""

import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass(frozen=True)
class Race:
    ours: list[float]  # the seconds of each repeat
    theirs: list[float]
    outputs: tuple[Any, Any]  # of the last repeat

    def summary(self) -> dict[str, float]:
        """Each repeat gives one ratio, from two timings that lie next to each other."""
        ratios = [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        return {
            "speedup": statistics.median(ratios),
            "lowest": min(ratios),
            "highest": max(ratios),
            "seconds": statistics.median(self.ours),
            "baseline_seconds": statistics.median(self.theirs),
            "repeats": len(ratios),
        }


def race(
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    repeats: int,
    warm_up: Callable[[], Any] | None = None,
) -> Race:
    """Warm both up, then time them in turn. `warm_up` is a shorter form of a slow `theirs`."""
    ours()
    (warm_up or theirs)()
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(repeats):
        outputs = []
        for work, own in zip((ours, theirs), seconds, strict=True):
            start = time.perf_counter()
            outputs.append(work())
            own.append(time.perf_counter() - start)
    return Race(*seconds, (outputs[0], outputs[1]))


def cost(work: Callable[[], Any]) -> dict[str, float]:
    """The seconds that `work` takes, and the most memory that the whole process holds meanwhile."""
    process = psutil.Process()
    done = threading.Event()
    held = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            held.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return {"seconds": seconds, "gigabytes": max(*held, process.memory_info().rss) / 1e9}
