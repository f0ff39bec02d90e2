"""Running one function over many items: on threads, in processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from types import ModuleType
from typing import TypeVar

from earpost.progress import progress
from earpost_codegen.errors import EarpostError

T = TypeVar("T")
Item = TypeVar("Item")  #: a file, or something that prints as one

START = "fork" if sys.platform == "linux" else "spawn"  #: forking is quicker, where it is safe
CONNECT_S = 20
WORKERS_S = 300  #: a cluster's queue may take this long to start the first worker


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[Item], T], items: Sequence[Item], title: str) -> list[T]:
    """`map` on threads, with a progress bar, for work that releases the GIL as NumPy and the
    kernel do. After an error or Ctrl-C, no further item is started."""
    return list(progress(_on_threads(function, items), title, total=len(items)))


def _on_threads(function: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
    workers = min(cores(), 16)
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def run_all(
    work: Callable[[Item], T],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Item, T | EarpostError]]:
    """Each item with the result of `work` or the error that it met, in the order of finishing."""
    if jobs is not None and jobs < 1:
        raise EarpostError(f"jobs is {jobs}. Give 1 or more, or None for a process on each core.")
    jobs = min(jobs or cores(), len(items))
    if scheduler and items:
        yield from _on_cluster(work, items, scheduler)
    elif jobs > 1 and not multiprocessing.current_process().daemon:  # a daemon can start none
        yield from _on_cores(work, deque(items), jobs)
    else:
        yield from ((item, _attempt(work, item)) for item in items)


def _attempt(work: Callable[[Item], T], item: Item) -> T | EarpostError:
    try:
        return work(item)
    except EarpostError as error:
        return EarpostError(str(error))
    except (OSError, MemoryError, RuntimeError, ValueError) as error:
        return EarpostError(f"{item}: cannot be read ({error}).")


def _killed(item: object) -> EarpostError:
    return EarpostError(f"{item}: the process that read it died. Convert the file to WAV.")


def _on_cores(
    work: Callable[[Item], T], waiting: deque[Item], jobs: int
) -> Iterator[tuple[Item, T | EarpostError]]:
    from concurrent.futures import ProcessPoolExecutor

    while waiting:
        running: dict[Future[T | EarpostError], Item] = {}
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context(START), _end_with_parent)
        try:
            while waiting or running:
                while waiting and len(running) < 2 * jobs - 1:
                    with _without_main():
                        running[pool.submit(_attempt, work, waiting[0])] = waiting[0]
                    waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running[future], future.result()
                    del running[future]
        except BrokenExecutor:
            # A decoder crashed. Its files are tried again one at a time, to find the cause.
            if jobs == 1:
                yield from ((item, _killed(item)) for item in running.values())
            else:
                yield from _on_cores(work, deque(running.values()), 1)
        finally:
            pool.shutdown(wait=not running, cancel_futures=True)


@contextmanager
def _without_main() -> Iterator[None]:
    """Hide the user's script while a worker is started. A spawned worker would otherwise run that
    script again, which is why programs usually need an `if __name__ == "__main__"` guard."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _end_with_parent() -> None:
    """A worker stops at Ctrl-C without a traceback, and does not outlive a killed run."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    work: Callable[[Item], T], items: Sequence[Item], scheduler: str
) -> Iterator[tuple[Item, T | EarpostError]]:
    try:
        import distributed
    except ImportError as error:
        raise EarpostError("--scheduler needs Dask: pip install 'earpost[dask]'.") from error
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarpostError(
            f"{scheduler}: no Dask scheduler answers there ({error}). Start one: dask scheduler."
        ) from error
    with client:
        # The tasks go first, because a cluster that scales itself starts no worker until then.
        shared = client.submit(lambda: work, pure=False)  # so the model is sent only once
        tasks = client.map(_attempt, [shared] * len(items), items, pure=False)
        try:
            client.wait_for_workers(1, timeout=WORKERS_S)
        except TimeoutError as error:
            raise EarpostError(f"{scheduler}: has no workers. Start one: dask worker.") from error
        futures = dict(zip(tasks, items, strict=True))
        for future in distributed.as_completed(tasks, loop=client.loop):
            try:
                yield futures[future], future.result()
            except distributed.KilledWorker:
                yield futures[future], _killed(futures[future])
            except Exception as error:  # Dask raises whatever a worker or the network did
                raise EarpostError(
                    f"{scheduler}: the cluster failed ({error!r}). Check that every worker has"
                    " this version of earpost, then run again: finished files are kept."
                ) from error
