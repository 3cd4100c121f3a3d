"""A role never idles on a refusal: it ends with the cause, at its start or whenever that comes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from redis import Redis

from qingyu.connections import refuse_bad_access, watch_access
from stream.cluster import Cluster
from stream.refusals import watch_credentials


@asynccontextmanager
async def access_watched(cluster: Cluster, redis: Redis) -> AsyncIterator[None]:
    """On a refusal the block is cancelled, and so finishes its batch if it still can."""
    await refuse_bad_access(redis, cluster.prefix)
    async with asyncio.TaskGroup() as tasks:
        watches = [
            tasks.create_task(watch_access(redis, cluster.prefix)),
            tasks.create_task(watch_credentials(cluster)),
        ]
        yield
        for watch in watches:
            watch.cancel()
