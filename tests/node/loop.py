"""The background thread that all endpoints are served from."""

import asyncio
import functools
import inspect
import threading


@functools.cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="test node", daemon=True).start()
    return loop


def on_loop(function):
    """Makes a function or coroutine a plain call, from a test, that runs on the node's thread."""

    @functools.wraps(function)
    def call(*args, **options):
        async def run():
            result = function(*args, **options)
            return await result if inspect.isawaitable(result) else result

        if threading.current_thread().name == "test node":
            return function(*args, **options)
        return asyncio.run_coroutine_threadsafe(run(), _loop()).result()

    return call
