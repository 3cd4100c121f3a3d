"""The metrics of the roles. No label holds a subject or anything of a post."""

from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from stream.records import Batch

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


def show_readiness(registry: CollectorRegistry, role: str, is_ready: Callable[[], bool]) -> None:
    """Every role has this one, so it also tells Prometheus which role a target is."""
    ready = Gauge("qingyu_ready", "1 while /readyz answers 200.", ["role"], registry=registry)
    ready.labels(role).set_function(is_ready)


class BatchMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._lag = Gauge(
            "qingyu_lag_records", "Records not yet read.", ["topic", "partition"], registry=registry
        )
        self._size = Histogram(
            "qingyu_batch_records",
            "Records in a batch.",
            buckets=(1, 4, 16, 64, 256, 1024),
            registry=registry,
        )

    def note(self, batch: Batch) -> None:
        for piece in batch.slices:
            self._lag.labels(*piece.partition).set(piece.lag)
        if records := sum(len(piece.records) for piece in batch.slices):
            self._size.observe(records)

    def forget_partitions(self) -> None:
        self._lag.clear()


class ScorerMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.batches = BatchMetrics(registry)
        self.events = Counter(
            "qingyu_events", "Sentiment events made.", ["model", "label"], registry=registry
        )
        self.dead_letters = Counter(
            "qingyu_dead_letters", "Records that were not posts.", ["code"], registry=registry
        )
        self.skipped = Counter(
            "qingyu_skipped", "Records that never claimed to be posts.", ["code"], registry=registry
        )
        self.latency = Histogram(
            "qingyu_latency_seconds",
            "From the arrival of a batch's oldest post until it was scored.",
            buckets=_SECONDS,
            registry=registry,
        )
        self._swaps = Counter("qingyu_model_swaps", "Changes of the live model.", registry=registry)
        self._live: str | None = None

    def note_live(self, version: str | None) -> None:
        if self._live not in (None, version):
            self._swaps.inc()
        self._live = version


class DetectorMetrics:
    def __init__(self, registry: CollectorRegistry, kinds: Iterable[str]) -> None:
        self.batches = BatchMetrics(registry)
        self.mentions = Counter("qingyu_mentions", "Mentions read.", registry=registry)
        self.alerts = Counter(
            "qingyu_alerts", "Alert snapshots published.", ["kind", "status"], registry=registry
        )
        for kind in kinds:
            for status in ("firing", "resolved"):
                self.alerts.labels(kind, status)
        self.clock = Gauge(
            "qingyu_detector_clock_seconds", "The time judged up to, or 0.", registry=registry
        )
        self.subjects = Gauge("qingyu_subjects", "Subjects tracked.", registry=registry)
        self.checkpoints = Counter(
            "qingyu_checkpoints", "Checkpoints tried.", ["result"], registry=registry
        )
