"""Creating our topics."""

import asyncio
from collections.abc import Iterable

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from sentiment.errors import UserError
from stream.cluster import Cluster, Topics

NAMES = ("posts", "sentiments", "mentions", "alerts", "dead-letters")

MAX_RECORD_BYTES = 2 * 1024 * 1024
"""What our topics accept: room for the event or dead letter of the largest post."""


class KafkaUnavailable(UserError):
    @classmethod
    def at(cls, cluster: Cluster) -> "KafkaUnavailable":
        return cls(
            f"Kafka does not answer at {cluster.servers}. "
            "Start it (`qingyu up` runs a local one), or set QINGYU_KAFKA to its address."
        )


async def create_topics(cluster: Cluster, settings: Topics, names: Iterable[str] = NAMES) -> None:
    """Create those of our topics that are missing, and return once they can be used."""
    if cluster.in_memory:
        return
    admin = AIOKafkaAdminClient(**cluster.client_options())
    try:
        await admin.start()
        existing = await admin.list_topics()
        missing = [name for name in names if cluster.topic(name) not in existing]
        if not missing:
            return
        replicas = min(3, len((await admin.describe_cluster())["brokers"]))
        wanted = [_new_topic(cluster, settings, name, replicas) for name in missing]
        for topic, code, message in (await admin.create_topics(wanted)).topic_errors:
            if errors.for_code(code) not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise UserError(
                    f"Kafka refused to create the topic {topic}: {message} "
                    "Have an administrator create it, as docs/architecture.md describes."
                )
        async with asyncio.timeout(60):
            while not {topic.name for topic in wanted} <= set(await admin.list_topics()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    except (errors.KafkaConnectionError, TimeoutError):
        raise KafkaUnavailable.at(cluster) from None
    finally:
        await admin.close()


def _new_topic(cluster: Cluster, settings: Topics, name: str, replicas: int) -> NewTopic:
    retention_ms = int(settings.retention_days * 86_400_000)
    return NewTopic(
        cluster.topic(name),
        num_partitions=settings.partitions if name in ("posts", "sentiments") else 1,
        replication_factor=replicas,
        topic_configs={
            "message.timestamp.type": "LogAppendTime",
            "retention.ms": str(retention_ms),
            # Only closed segments expire, so a quiet topic must close them by age.
            "segment.ms": str(max(retention_ms // 14, 60_000)),
            "max.message.bytes": str(MAX_RECORD_BYTES),
            "min.insync.replicas": str(max(1, replicas - 1)),
        },
    )
