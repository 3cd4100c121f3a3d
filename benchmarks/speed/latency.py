"""From producing a post to reading its event, at a steady rate."""

import gc
import threading
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.speed.rig import Rig, wait_for


def latencies(rig: Rig, top_rate: float) -> Iterator[tuple[str, float]]:
    with rig.role("scorer") as (_, log):
        _milliseconds(rig, top_rate / 2, 15)  # Lets the broker's compiler warm up.
        for name, rate, seconds in (("100/s", 100, 30), ("half the top rate", top_rate / 2, 20)):
            median, worst = np.percentile(_milliseconds(rig, rate, seconds), [50, 99])
            yield f"median ms at {name}", median
            yield f"p99 ms at {name}", worst

        names, delays = rig.publish_twin(), []

        def swap_five_times() -> None:
            for turn in range(1, 6):
                time.sleep(1)
                started = time.monotonic()
                rig.make_live(names[turn % 2])
                wait_for(lambda turn=turn: log.read_bytes().count(b"model_swapped") > turn)
                delays.append(time.monotonic() - started)

        operator = threading.Thread(target=swap_five_times)
        operator.start()
        yield "p99 ms across swaps", np.percentile(_milliseconds(rig, top_rate / 4, 12), 99)
        operator.join()
        yield "slowest swap s", max(delays)


def _milliseconds(rig: Rig, rate: float, seconds: float) -> list[float]:
    """Posts leave at random moments, and each is timed from when it was due."""
    producer, consumer = rig.producer(linger_ms=0), rig.consumer()
    consumer.assign(rig.ends("sentiments"))
    consumer.poll(1)
    gaps = np.random.default_rng(1).exponential(1 / rate, int(rate * seconds))
    due = (time.monotonic() + 0.5 + gaps.cumsum()).tolist()

    def send() -> None:
        for number, moment in enumerate(due):
            time.sleep(max(0, moment - time.monotonic()))
            rig.send(producer, number)

    gc.freeze()  # This process's own pauses are not the scorer's.
    sender, delays = threading.Thread(target=send), []
    sender.start()
    while len(delays) < len(due):
        if (event := consumer.poll(60)) is None:
            raise TimeoutError("The scorer has stopped.")
        delays.append((time.monotonic() - due[int(event.key().lstrip(b":"))]) * 1000)
    sender.join()
    producer.flush()
    consumer.close()
    return delays
