"""How far a consumer group has come, asked without joining it."""

from collections.abc import Iterable
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from stream.cluster import Cluster
from stream.records import Partition
from stream.topics import KafkaUnavailable


class Standing(NamedTuple):
    committed: int | None
    first: int
    end: int

    @property
    def lag(self) -> int:
        return self.end - max(self.committed or 0, self.first)


async def standings(
    cluster: Cluster, group: str, topics: Iterable[str]
) -> dict[Partition, Standing]:
    """Return where the group stands in each partition of those of the topics that exist."""
    admin = AIOKafkaAdminClient(**cluster.client_options())
    consumer = AIOKafkaConsumer(
        **cluster.client_options(), group_id=cluster.group(group), enable_auto_commit=False
    )
    try:
        await admin.start()
        # Asking for a missing topic by name would create it on some brokers.
        existing = sorted(set(topics) & set(await admin.list_topics()))
        if not existing:
            return {}
        partitions = sorted(
            TopicPartition(topic["topic"], partition["partition"])
            for topic in await admin.describe_topics(existing)
            for partition in topic["partitions"]
        )
        await consumer.start()
        firsts = await consumer.beginning_offsets(partitions)
        committed = {partition: await consumer.committed(partition) for partition in partitions}
        ends = await consumer.end_offsets(partitions)
    except (errors.KafkaConnectionError, errors.KafkaTimeoutError):
        raise KafkaUnavailable.at(cluster) from None
    finally:
        await consumer.stop()
        await admin.close()
    return {Partition(*at): Standing(committed[at], firsts[at], ends[at]) for at in partitions}
