"""A scorer's resident memory."""

import time
from collections.abc import Iterator

from benchmarks.speed.rig import Rig, wait_for

BACKLOG = 1_000_000
SWAPS = 100


def memory(rig: Rig) -> Iterator[tuple[str, float]]:
    with rig.role("scorer") as (scorer, log):

        def megabytes() -> float:
            return scorer.memory_info().rss / 1e6

        time.sleep(3)
        yield "MB idle", megabytes()

        names = rig.publish_twin()
        for turn in range(1, SWAPS + 1):
            rig.make_live(names[turn % 2])
            wait_for(lambda turn=turn: log.read_bytes().count(b"model_swapped") > turn)
        time.sleep(3)
        yield f"MB after {SWAPS} swaps", megabytes()

    rig.fill(BACKLOG)
    with rig.role("scorer") as (scorer, _):
        for count in (20_000, 100_000):
            wait_for(lambda count=count: rig.events() >= count)
            yield f"MB {count:,} posts into the backlog", megabytes()
