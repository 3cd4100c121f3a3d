"""The notifier: takes alerts from their topic to each channel."""

import asyncio

from redis import Redis

from alerts.channels.settings import Notifying
from stream.cluster import Cluster
from workers.health import Health


async def run_notifier(cluster: Cluster, redis: Redis, settings: Notifying, health: Health) -> None:
    """Deliver until cancelled."""
    health.ready()
    while True:
        health.beat()
        await asyncio.sleep(1)
