"""What comes from Kafka, and what goes to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    time: float
    key: bytes | None
    value: bytes | None

    @property
    def position(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"

    def __repr__(self) -> str:
        return f"Record({self.position})"  # Errors and libraries print it, so it shows no post.


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    """Chosen by the key unless it is given."""
    time: float | None = None
    """Now, unless it is given. Our own topics on a real broker take the broker's time anyway."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Slice:
    """What one fetch gave for one partition: nothing, every few seconds, while it is idle."""

    partition: Partition
    records: Sequence[Record]
    start: int
    end: int
    """`start` and `end` are fetch positions, as the records' own offsets have gaps."""
    lag: int = 0
    drained_at: float | None = None
    """When the broker last had nothing after `end`."""
    replayed: bool = False
    """Whether its outputs were confirmed long ago, and it is read only to restore state."""


@dataclass(frozen=True, slots=True)
class Batch:
    slices: Sequence[Slice]
    inputs: Sequence[Partition]
    """Every partition that the group reads, in this worker or in another."""

    @property
    def bookmark(self) -> int:
        """Where a role with a single partition resumes, given its state after this batch."""
        return self.slices[-1].end


@dataclass(frozen=True, slots=True)
class Outcome:
    records: Sequence[Outgoing]
    once_confirmed: Callable[[], None] | None = None
    """Called on a thread of its own once Kafka has the records."""
