"""Waiting on a condition, in place of sleeping."""

import asyncio
import time


def wait_for(condition, what, seconds=90):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up after {seconds} s waiting for {what}."
        time.sleep(0.05)
    return value


async def until(condition, what, seconds=90):
    """The same on an event loop."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up after {seconds} s waiting for {what}."
        await asyncio.sleep(0.02)
    return value
