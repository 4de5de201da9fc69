"""Run an `async def` tool to its end."""

import inspect
from concurrent.futures import ThreadPoolExecutor


def finished(result: object) -> object:
    """Calling an `async def` function runs none of it. It only returns a coroutine: a job to do."""
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(result)
    # This thread has an event loop already, as in Jupyter, and cannot run a second one.
    return ThreadPoolExecutor(1).submit(asyncio.run, result).result()
