"""The life of an incident: it fires once, is updated when markedly worse, and is resolved."""

from collections.abc import Iterator

from alerts.detection import judging
from alerts.detection.alert import Alert, Kind
from alerts.detection.baseline import Baseline, Noise
from alerts.detection.explaining import describe, first_alert, minute_of, resolved, revised
from alerts.detection.judging import Finding
from alerts.detection.mention import Mention
from alerts.detection.settings import Detection
from alerts.detection.state import Incident, State
from alerts.detection.subject import FEED, Subject
from alerts.detection.tally import DAY, HOUR

CALM_MINUTES = 30
_STILL_UNUSUAL = 2.0
"""The evidence that keeps an incident open: far less than opened it, so that it cannot flap."""
_RELAPSE_MINUTES = 3 * HOUR
_UPDATE_MINUTES = 10
_WORSE = 2.0
_NEW_NORMAL_MINUTES = 2 * DAY


def open_incidents(state: State, kind: Kind) -> dict[str, Incident]:
    return state.spikes if kind == "negative_spike" else state.surges


def review(state: State, now: int, settings: Detection) -> list[Alert]:
    """Judge the subjects that gained posts in the minute before `now`, and every open incident."""
    touched, state.touched = state.touched, {}
    if not touched:
        return []  # Repeats and unreadable posts are no news, good or bad.
    for name, (first, _, _) in touched.items():
        state.subjects.named[name].note_delivery(now, first)
    changed = [
        alert
        for incidents in (state.spikes, state.surges)
        for name, incident in list(incidents.items())
        if (alert := _follow(state, name, incident, now))
    ]
    for name, (first, last, worse) in touched.items():
        if worse and name not in state.spikes:
            changed += _look_for("negative_spike", state, name, first, last, now, settings)
        if settings.volume_surge and name not in state.surges:
            changed += _look_for("volume_surge", state, name, first, last, now, settings)
    return [_with_related(state, alert) if alert.status == "firing" else alert for alert in changed]


def close(state: State, name: str, kind: Kind, started: int, ended: int) -> None:
    """Put the span behind the subject: it alerts no more, and no baseline learns from it."""
    subject = state.subjects.named[name]
    subject.settled[kind] = max(ended, subject.settled.get(kind, 0))
    if kind == "negative_spike" and ended - started < _NEW_NORMAL_MINUTES:
        subject.incidents.append((started - 10, ended))
    subject.baseline = None


def _look_for(
    kind: Kind, state: State, name: str, first: int, last: int, now: int, settings: Detection
) -> Iterator[Alert]:
    subject, surge = state.subjects.named[name], kind == "volume_surge"
    tally = subject.tally
    if tally.negative[-1] - tally.negative[0] < judging.MIN_EXCESS and not surge:
        return
    if surge and tally.posts[-1] < judging.MIN_SURGE_POSTS:
        return
    usual = state.subjects.baseline(name, now)
    # A rule that was just added has no history, and its posts are not new for that.
    if usual is None or (surge and subject.watched and not usual.rates):
        return
    earliest = subject.settled.get(kind, 0)
    needed = judging.SURGE_EVIDENCE if surge else judging.SPIKE_EVIDENCE
    needed /= subject.sensitivity or settings.sensitivity
    if last - earliest < _RELAPSE_MINUTES:
        needed *= 1.5
    find, best = judging.find_surge if surge else judging.find_spike, None
    # Late posts are judged where they belong, as if they had come in time.
    for end in range(last + 1, max(first, earliest), -5):
        found = find(tally, usual, earliest, end, needed)
        if found and name == FEED and not surge:
            shift = state.subjects.mix_shift(found.start, end, usual.share(found.start, end))
            found = judging.find_spike(tally, usual, earliest, end, needed, shift)
        if found and (best is None or found.evidence > best.evidence):
            best = found
    if best:
        started = judging.onset(tally, best, earliest, by_volume=surge)
        alert = first_alert(kind, name, started, now, _details(state, kind, name, best, started))
        open_incidents(state, kind)[name] = Incident(
            alert,
            usual_share=usual.share(best.start, best.end) if name != FEED else best.expected_share,
            usual_rate=best.expected_posts / (best.end - best.start),
            hot_until=last + 1,
            severity=severity(kind, best),
        )
        yield alert


def severity(kind: Kind, found: Finding) -> float:
    surplus = found.posts - found.expected_posts
    excess = found.negative - found.posts * found.expected_share
    return (surplus if kind == "volume_surge" else excess) / max(found.end - found.start, 1)


def _follow(state: State, name: str, incident: Incident, now: int) -> Alert | None:
    subject, alert = state.subjects.named[name], incident.alert
    end, started = subject.known_until(now), minute_of(alert.started_at)
    if any(_goes_on(subject, incident, end - window, end) for window in (20, HOUR)):
        incident.hot_until = max(incident.hot_until, end)
    if end - incident.hot_until >= CALM_MINUTES or end - started >= _NEW_NORMAL_MINUTES:
        del open_incidents(state, alert.kind)[name]
        close(state, name, alert.kind, started, end)
        return resolved(alert, now)
    if now - minute_of(alert.updated_at) < _UPDATE_MINUTES:
        return None
    found = _window(subject, incident, end - _UPDATE_MINUTES, end)
    current = severity(alert.kind, found)
    if current < _WORSE * incident.severity + 1:
        return None
    incident.severity = current
    incident.alert = revised(alert, now, **_details(state, alert.kind, name, found, started))
    return incident.alert


def _window(subject: Subject, incident: Incident, start: int, end: int) -> Finding:
    usual = subject.baseline
    expected = usual.posts(start, end) if usual else incident.usual_rate * (end - start)
    return Finding(
        0, start, end, *subject.tally.between(start, end), expected, incident.usual_share
    )


def _goes_on(subject: Subject, incident: Incident, start: int, end: int) -> bool:
    _, _, _, posts, negative, expected, share = _window(subject, incident, start, end)
    usual = subject.baseline or Baseline(0, [], 0, Noise())
    if incident.alert.kind == "volume_surge":
        evidence = judging.volume_evidence(posts, expected, usual.swing)
        return posts >= max(2 * expected, 10) and evidence >= _STILL_UNUSUAL
    evidence = judging.share_evidence(
        posts, negative, share, usual.noise.drift, usual.noise.clumping
    )
    excess = negative - posts * share
    return excess >= max(2, posts * judging.MIN_RISE) and evidence >= _STILL_UNUSUAL


def _posts_of(state: State, kind: Kind, name: str, start: int, end: int) -> list[Mention]:
    shelf = state.samples.latest if kind == "volume_surge" else state.samples.negative
    return shelf.between(name, start, end) or shelf.between(name, start, end + DAY)


def _details(state: State, kind: Kind, name: str, found: Finding, since: int) -> dict[str, object]:
    usual = state.samples.usual.between(name, 0, since)
    if len(usual) < 10:
        usual += state.samples.usual.between(FEED, 0, since)
    posts = _posts_of(state, kind, name, found.start, found.end)
    return describe(name, state.subjects.named[name], found, posts, usual)


def _with_related(state: State, alert: Alert) -> Alert:
    """Name the open incidents whose subjects most of this one's posts have, or the other way."""

    def subjects_in(incident: Incident) -> set[str]:
        alert, end = incident.alert, incident.hot_until
        start = minute_of(alert.started_at)
        posts = _posts_of(state, alert.kind, alert.subject or FEED, start, end)
        names = [name for post in posts for name in (*post.watched, *post.hashtags)]
        return {name for name in set(names) if 2 * names.count(name) >= len(posts)}

    name = alert.subject or FEED
    own = open_incidents(state, alert.kind)[name]
    mine = subjects_in(own) | {name}
    related = [
        other.alert.id
        for incidents in (state.spikes, state.surges)
        for other_name, other in incidents.items()
        if other is not own and (other_name in mine or name in subjects_in(other))
    ]
    own.alert = alert.model_copy(update={"related": tuple(related[:50])})
    return own.alert
