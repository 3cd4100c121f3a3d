"""Joins a state that was rebuilt from the topic with the alerts that people already have."""

from collections.abc import Sequence

from alerts.detection.alert import Alert
from alerts.detection.baseline import plausible
from alerts.detection.explaining import minute_of, resolved
from alerts.detection.incidents import close, open_incidents, severity
from alerts.detection.judging import Finding
from alerts.detection.state import Incident, State
from alerts.detection.subject import FEED


def adopt(state: State, published: Sequence[Alert]) -> None:
    adopted: dict[tuple[str, str | None], Alert] = {}
    for alert in sorted(published, key=lambda alert: (alert.fired_at, alert.id)):
        now = max(state.now or 0, minute_of(alert.updated_at))
        if superseded := adopted.pop((alert.kind, alert.subject), None):
            state.outbox.append(resolved(superseded, now))
            _drop_if_open(state, superseded)
        if alert.status == "firing":
            adopted[alert.kind, alert.subject] = alert
        if alert.kind == "feed_silent":
            _adopt_silence(state, alert, now, adopted)
        else:
            _adopt_incident(state, alert, now)

    # What is open and was never published began while no detector ran.
    known = {alert.id for alert in published}
    incidents = (*state.spikes.values(), *state.surges.values())
    for own in (*(incident.alert for incident in incidents), state.silence.alert):
        if own and own.id not in known:
            state.outbox.append(own)


def _drop_if_open(state: State, alert: Alert) -> None:
    if alert.kind == "feed_silent":
        if state.silence.alert is alert:
            state.silence.alert = None
        return
    incidents, name = open_incidents(state, alert.kind), alert.subject or FEED
    if name in incidents and incidents[name].alert is alert:
        del incidents[name]


def _adopt_silence(
    state: State, alert: Alert, now: int, adopted: dict[tuple[str, str | None], Alert]
) -> None:
    silence = state.silence
    if alert.resolved_at:
        silence.settled = max(silence.settled, minute_of(alert.resolved_at))
        if silence.alert and silence.alert.started_at < alert.resolved_at:
            silence.alert = None
    elif silence.heard is not None and silence.heard > minute_of(alert.fired_at):
        state.outbox.append(resolved(adopted.pop((alert.kind, None)), now))
    else:
        silence.alert = alert


def _adopt_incident(state: State, alert: Alert, now: int) -> None:
    name, incidents = alert.subject or FEED, open_incidents(state, alert.kind)
    state.subjects.get(name, alert.watched)
    if alert.resolved_at:
        if name in incidents and incidents[name].alert.started_at < alert.resolved_at:
            del incidents[name]
        close(state, name, alert.kind, minute_of(alert.started_at), minute_of(alert.resolved_at))
        return
    share = plausible(alert.expected_negative / max(alert.posts, 1))
    window = max(alert.window_minutes, 1)
    found = Finding(0, 0, window, alert.posts, alert.negative, alert.expected_posts, share)
    hot_until = incidents[name].hot_until if name in incidents else now
    incidents[name] = Incident(
        alert, share, alert.expected_posts / window, hot_until, severity(alert.kind, found)
    )
