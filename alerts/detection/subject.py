"""Everything that is remembered about one subject."""

from dataclasses import dataclass, field

from alerts.detection.baseline import Baseline
from alerts.detection.tally import DAY, HOUR, MEMORY, Tally

FEED = ""
"""The name under which the feed as a whole is kept among the subjects."""
_MAX_SOURCES = 12
_LONGEST_PAUSE = 6 * HOUR


@dataclass(slots=True)
class Subject:
    watched: bool = False
    sensitivity: float | None = None
    tally: Tally = field(default_factory=Tally)
    sources: dict[str, Tally] = field(default_factory=dict)
    baseline: Baseline | None = None
    incidents: list[tuple[int, int]] = field(default_factory=list)
    """The spans of past negative spikes, which no baseline learns from."""
    settled: dict[str, int] = field(default_factory=dict)
    """For each kind of alert, the minute before which posts cannot raise it again."""
    heard: int | None = None
    pause: float = 0.0
    """The longest that its posts have lately kept us waiting, in minutes."""
    aged: int = 0

    def count(self, minute: int, source: str, posts: int, negative: float) -> None:
        self.tally.add(minute, posts, negative)
        if source:
            if source not in self.sources and len(self.sources) < _MAX_SOURCES:
                self.sources[source] = Tally()
            if source in self.sources:
                self.sources[source].add(minute, posts, 0.0)

    def note_delivery(self, now: int, oldest: int) -> None:
        waited = 0 if self.heard is None else now - self.heard
        faded = self.pause * 0.5 ** (waited / (3 * HOUR))
        self.pause = min(max(faded, waited, now - oldest), _LONGEST_PAUSE)
        self.heard = now
        if len(self.tally.minutes) > 20 and now - self.aged >= 4 * HOUR:
            self.age(now)

    def known_until(self, now: int) -> int:
        """Return the minute up to which its posts can be taken to have arrived."""
        overdue = now - round(1.5 * self.pause) - 5
        return max(self.tally.minutes[-1] + 1, overdue) if self.tally.minutes else overdue

    def age(self, now: int) -> None:
        self.aged = now
        self.tally.age(now)
        for tally in self.sources.values():
            tally.age(now, memory=DAY + 6 * HOUR)
        self.sources = {name: tally for name, tally in self.sources.items() if tally.minutes}
        self.incidents = [span for span in self.incidents if span[1] > now - MEMORY]
