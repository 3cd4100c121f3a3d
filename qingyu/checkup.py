"""What `qingyu doctor` checks. Each fault comes with its remedy."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from redis import RedisError

from model_store.checkup import faults
from qingyu.connections import connect_redis, redis_trouble
from qingyu.settings import Settings
from sentiment.errors import UserError
from stream.groups import Standing, standings
from stream.records import Partition
from stream.topics import NAMES
from workers.inputs import inputs_by_topic

_PATIENCE_SECONDS = 6


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str


def findings(settings: Settings) -> Iterator[Finding]:
    yield Finding("settings", True, f"Valid. The prefix is {settings.prefix}.")
    try:
        yield from _kafka(settings)
    except UserError as error:
        yield Finding("kafka", False, str(error))
    try:
        yield from _redis(settings)
    except RedisError as error:
        yield Finding("redis", False, redis_trouble(error))


def _kafka(settings: Settings) -> Iterator[Finding]:
    cluster = settings.cluster
    inputs = list(inputs_by_topic(cluster, settings.inputs))
    topics = {*map(cluster.topic, NAMES), *inputs}
    found = asyncio.run(standings(cluster, "scorer", topics))
    yield Finding("kafka", True, f"It answers at {cluster.servers}.")
    if missing := topics - {partition.topic for partition in found}:
        remedy = "Any role creates our own when it starts; an input must exist already."
        yield Finding("topics", False, f"Missing: {', '.join(sorted(missing))}. {remedy}")
        return
    yield Finding("topics", True, f"All {len(topics)} exist.")
    yield _progress(settings, "scorer", inputs)
    yield _progress(settings, "detector", [cluster.topic("mentions")])


def _progress(settings: Settings, role: str, topics: list[str]) -> Finding:
    """Lag is a fault only where it stands still."""
    first = now = asyncio.run(standings(settings.cluster, role, topics))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _stands_still(first, now) and time.monotonic() < deadline:
        time.sleep(0.5)
        now = asyncio.run(standings(settings.cluster, role, topics))
    lag = f"{sum(standing.lag for standing in now.values()):,} records wait"
    if _stands_still(first, now):
        remedy = f"Start one with `qingyu run {role}`, or read the log of the one that runs."
        return Finding(role, False, f"{lag}, and no {role} is reading them. {remedy}")
    return Finding(role, True, f"{lag}.")


def _stands_still(first: Mapping[Partition, Standing], now: Mapping[Partition, Standing]) -> bool:
    waiting = [at for at, was in first.items() if was.lag or was.committed is None]
    return bool(waiting) and all(now[at].committed == first[at].committed for at in waiting)


def _redis(settings: Settings) -> Iterator[Finding]:
    redis = connect_redis(settings.redis_url)
    redis.ping()
    yield Finding("redis", True, "It answers.")
    found = faults(redis, settings.prefix)
    yield from (Finding("models", False, fault) for fault in found)
    if not found:
        yield Finding("models", True, "The live version loads, and Redis will keep it.")
