"""Weighs the evidence that a span of a subject's posts is unusual.

Evidence is a log-likelihood ratio: each unit makes ordinary noise e times less likely.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

from alerts.detection.baseline import Baseline, logit, plausible, sigmoid
from alerts.detection.tally import HOUR, Tally

SPIKE_WINDOWS = (3, 6, 10, 15, 25, 40, 60, 120, 240)
SURGE_WINDOWS = (10, 30, 60)
SPIKE_EVIDENCE = 9.0
SURGE_EVIDENCE = 9.0
MIN_EXCESS = 5
"""An alert needs this many negative posts more than usual."""
MIN_RISE = 0.06
MIN_SURGE_POSTS = 30
MIN_SURGE_RATIO = 3

_VOLUME_CREDIT = 3.0
"""The most that added volume counts towards a negative spike: a campaign has it too."""
_THREAD_MINUTES = 3
_THREAD_RARITY = 4.0
_THREAD_RARITY_PER_POST = 0.15


class Finding(NamedTuple):
    evidence: float
    start: int
    end: int
    posts: int
    negative: float
    expected_posts: float
    expected_share: float


def find_spike(
    tally: Tally, usual: Baseline, earliest: int, end: int, needed: float, shift: float = 0.0
) -> Finding | None:
    """Return the strongest window from `earliest` to `end`, if it has the evidence needed.

    `shift` is a rise in the share that is known to be harmless.
    """
    best, minutes, all_posts, all_negative = None, tally.minutes, tally.posts, tally.negative
    last = previous = bisect_left(minutes, end)
    share = usual.shares[end // HOUR % 24] + shift
    for window in SPIKE_WINDOWS:
        start = end - window if end - window > earliest else earliest
        first = bisect_left(minutes, start, 0, last)
        if first == previous:
            continue
        previous = first
        posts = all_posts[last] - all_posts[first]
        negative = all_negative[last] - all_negative[first]
        excess = negative - posts * share
        if excess < MIN_EXCESS or excess < posts * MIN_RISE or excess * excess < posts * share:
            continue
        finding = _weigh(tally, usual, earliest, start, end, needed, shift)
        if finding and (best is None or finding.evidence > best.evidence):
            best = finding
    return best


def find_surge(
    tally: Tally, usual: Baseline, earliest: int, end: int, needed: float
) -> Finding | None:
    best = None
    for window in SURGE_WINDOWS:
        start = max(end - window, earliest)
        posts, negative = tally.between(start, end)
        if posts < MIN_SURGE_POSTS:
            continue
        # Undated posts that follow a pause were gathered during it.
        before = bisect_left(tally.minutes, start)
        since = max(tally.minutes[before - 1] + 1, end - 24 * HOUR) if before else start
        expected = usual.posts(since, end)
        if posts < MIN_SURGE_RATIO * expected:
            continue
        evidence = volume_evidence(posts, expected, usual.swing * (HOUR / window) ** 0.25)
        if evidence >= needed and (best is None or evidence > best.evidence):
            best = Finding(evidence, start, end, posts, negative, expected, usual.share(start, end))
    return best


def share_evidence(
    posts: float, negative: float, share: float, variance: float, clumping: float
) -> float:
    """Few posts are limited by chance, and many by the `variance` of the usual log-odds."""
    negative = min(negative, posts)
    if posts <= 0 or negative <= posts * share + 1e-6:
        return 0.0
    rest = posts - negative
    chance = negative * math.log(negative / (posts * share))
    if rest > 0:
        chance += rest * math.log(rest / (posts * (1 - share)))
    rise = math.log((negative + share) / (rest + 1 - share)) - logit(share)
    return chance * rise**2 / (clumping * rise**2 + 2 * variance * chance) if chance > 0 else 0.0


def volume_evidence(posts: float, expected: float, variance: float) -> float:
    expected += 0.5
    if posts <= expected + 1e-3:
        return 0.0
    rise = math.log(posts / expected)
    return 1 / (1 / (posts * rise - posts + expected) + 2 * variance / rise**2)


def onset(tally: Tally, finding: Finding, earliest: int, by_volume: bool) -> int:
    """Return the minute from which the posts fit the finding better than the baseline."""
    length = finding.end - finding.start
    rate = (finding.posts + finding.expected_posts) / 2 / length
    share = (finding.negative / finding.posts + finding.expected_share) / 2

    def lead(start: int) -> float:
        posts, negative = tally.between(start, finding.end)
        return posts - rate * (finding.end - start) if by_volume else negative - posts * share

    starts = tally.active(max(finding.start - length, earliest), finding.end)
    return max(reversed(starts), key=lead)


def _weigh(
    tally: Tally, usual: Baseline, earliest: int, start: int, end: int, needed: float, shift: float
) -> Finding | None:
    posts, negative = tally.between(start, end)
    before = max(start - HOUR, earliest), start
    earlier_posts, earlier_negative = tally.between(*before)
    share, variance = _expected_mood(usual, start, end, earlier_posts, earlier_negative)
    share, clumping = plausible(share + shift), usual.noise.clumping
    evidence = share_evidence(posts, negative, share, variance, clumping)
    most_credit = min(_VOLUME_CREDIT, needed / 2)
    if evidence + most_credit < needed:
        return None

    expected = usual.posts(start, end)
    pace = (earlier_posts + 1 / usual.swing) / (usual.posts(*before) + 1 / usual.swing)
    paced = expected * min(pace, 2) ** 0.7
    credit = min(volume_evidence(posts, paced, usual.swing / 2), most_credit)
    if evidence + credit < needed:
        return None

    # The other explanation is one angry thread: all in a few minutes, and seldom large.
    thread = max(_burst(tally, minute, end, share) for minute in tally.active(start, end))
    without = share_evidence(posts - thread, negative - thread, share, variance, clumping)
    rarity = (_THREAD_RARITY + _THREAD_RARITY_PER_POST * thread) * min(needed / SPIKE_EVIDENCE, 1)
    evidence = min(evidence + credit, without + credit + rarity)
    if evidence < needed:
        return None
    return Finding(evidence, start, end, posts, negative, expected, share)


def _expected_mood(
    usual: Baseline, start: int, end: int, earlier_posts: int, earlier_negative: float
) -> tuple[float, float]:
    """Return the share to expect, and its log-odds' variance, given the hour before the window."""
    share, noise = usual.share(start, end), usual.noise
    variance = usual.doubt + noise.drift
    if not earlier_posts:
        return share, variance
    common = usual.doubt + noise.drift * noise.persistence ** ((end - start + HOUR) / 2 / HOUR)
    slope = share * (1 - share)
    gain = common / (variance + noise.clumping / (earlier_posts * slope))
    # A slow climb must not become its own excuse.
    limit = 2 * math.sqrt(variance)
    step = min(max(gain * (earlier_negative / earlier_posts - share) / slope, -limit / 2), limit)
    return sigmoid(logit(share) + step), variance - gain * common


def _burst(tally: Tally, minute: int, end: int, share: float) -> float:
    posts, negative = tally.between(minute, min(minute + _THREAD_MINUTES, end))
    return max(min(negative, posts) - posts * share, 0) / (1 - share)
