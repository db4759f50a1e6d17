"""Reading and decoding beside inference."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_DEPTH = 3  # items in advance, which evens out the slow ones


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ahead(items: Iterable[ItemT]) -> Generator[ItemT, None, None]:
    """The same items, which may not be None, made by another thread a few in advance."""
    source = iter(items)
    with ThreadPoolExecutor(1) as worker:
        coming = deque(worker.submit(next, source, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, source, None))
            yield item


def map_ahead(
    function: Callable[[ItemT], ResultT], items: Iterable[ItemT], threads: int = 0
) -> Generator[ResultT, None, None]:
    """Like `map`, but in advance, on `threads` or else up to four. The caller makes the items."""
    threads = threads or min(usable_cores(), 4)
    with ThreadPoolExecutor(threads) as workers:
        submitted = (workers.submit(function, item) for item in items)
        coming = deque(islice(submitted, threads + _DEPTH))
        while coming:
            yield coming.popleft().result()
            coming.extend(islice(submitted, 1))
