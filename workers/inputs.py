"""The topics that scorers read."""

from collections.abc import Sequence

from pydantic import Field

from sentiment.posts.reading import Origin
from stream.cluster import Cluster
from stream.role import Start


class Input(Origin):
    """An existing topic to read besides our own."""

    topic: str = Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")
    start: Start = "earliest"


def inputs_by_topic(cluster: Cluster, extra: Sequence[Input]) -> dict[str, Input]:
    return {each.topic: each for each in (Input(topic=cluster.topic("posts")), *extra)}
