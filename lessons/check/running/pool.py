"""Run several programs at once, and leave none of them running."""

import contextlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Thread

from lessons._shared.safety.processes import kill_with_children
from lessons.check.running import program


@contextlib.contextmanager
def pool(size: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """Only the main thread hears Ctrl-C. So as the block ends, it stops the others' programs."""
    threads = ThreadPoolExecutor(size or os.cpu_count())
    try:
        yield threads
    finally:
        program.STOPPING.set()
        shutdown = Thread(target=threads.shutdown, kwargs={"cancel_futures": True})
        shutdown.start()
        while shutdown.is_alive():
            for process in list(program.RUNNING):
                kill_with_children(process)
            time.sleep(0.02)
        program.STOPPING.clear()
