"""Work in threads. OpenCV, numpy and onnxruntime release the GIL, so threads can use all the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Results in input order, with only a few items in flight so that memory stays flat."""
    workers = cores()
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def per_thread(build: Callable[[], T]) -> Callable[[], T]:
    """A function that gives each thread its own instance, built on first use."""
    local = threading.local()

    def instance() -> T:
        if not hasattr(local, "value"):
            local.value = build()
        return cast(T, local.value)

    return instance


def every(period_s: float, work: Callable[[], object], name: str) -> Callable[[], None]:
    """Repeat `work` in a thread of its own, until the returned function is called."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(period_s):
            work()

    def stop() -> None:
        stopped.set()
        thread.join(1)

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    return stop
