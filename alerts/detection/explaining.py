"""Turns a finding into what an analyst can act on."""

from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from alerts.detection.alert import Alert, Example, Kind
from alerts.detection.judging import Finding
from alerts.detection.mention import Mention
from alerts.detection.subject import FEED, Subject
from alerts.detection.terms import bare, key_terms

MAX_EXAMPLES = 3


def moment(minute: int) -> datetime:
    return datetime.fromtimestamp(minute * 60, UTC)


def minute_of(time: datetime) -> int:
    return int(time.timestamp() // 60)


def first_alert(kind: Kind, name: str, started: int, now: int, details: dict[str, Any]) -> Alert:
    return Alert(
        id=blake2b(f"{kind}\n{name}\n{now}".encode(), digest_size=12).hexdigest(),
        revision=1,
        kind=kind,
        status="firing",
        subject=None if name == FEED else name,
        started_at=moment(started),
        fired_at=moment(now),
        updated_at=moment(now),
        **details,
    )


def revised(alert: Alert, now: int, **changes: Any) -> Alert:
    updated_at = max(moment(now), alert.updated_at)
    return alert.model_copy(
        update={"revision": alert.revision + 1, "updated_at": updated_at, **changes}
    )


def resolved(alert: Alert, now: int) -> Alert:
    return revised(alert, now, status="resolved", resolved_at=max(moment(now), alert.updated_at))


def describe(
    name: str, subject: Subject, found: Finding, posts: Sequence[Mention], usual: Sequence[Mention]
) -> dict[str, Any]:
    """Return the fields of an alert that tell what was found."""
    readable = [post for post in posts if post.excerpt]
    terms = key_terms([post.excerpt for post in readable], [post.excerpt for post in usual], name)
    by_source = [
        (source, tally.between(found.start, found.end)[0])
        for source, tally in subject.sources.items()
    ]
    return {
        "watched": subject.watched,
        "window_minutes": found.end - found.start,
        "posts": found.posts,
        "negative": min(max(round(found.negative), 0), found.posts),
        "expected_posts": round(found.expected_posts, 1),
        "expected_negative": round(found.posts * found.expected_share, 1),
        "terms": terms,
        "sources": dict(sorted((s for s in by_source if s[1]), key=lambda s: (-s[1], s[0]))),
        "examples": _examples(readable, terms),
        "models": tuple(sorted({post.model for post in posts} - {""})),
    }


def _examples(posts: Sequence[Mention], terms: Sequence[str]) -> tuple[Example, ...]:
    """Choose posts that show the terms, each by another author and in other words."""
    texts = {post.key: bare(post.excerpt) for post in posts}

    def telling(post: Mention) -> tuple[int, bool]:
        return min(sum(term in texts[post.key] for term in terms), 3), post.url is not None

    chosen: list[Mention] = []
    for post in sorted(posts, key=telling, reverse=True):
        if len(chosen) < MAX_EXAMPLES and not any(
            (post.author and post.author == other.author)
            or _alike(texts[post.key], texts[other.key])
            for other in chosen
        ):
            chosen.append(post)
    return tuple(
        Example(id=post.id, text=post.excerpt, url=post.url, source=post.source or None)
        for post in chosen
    )


def _alike(one: str, other: str) -> bool:
    first, second = _letter_pairs(one), _letter_pairs(other)
    return len(first & second) >= 0.7 * min(len(first), len(second))


def _letter_pairs(text: str) -> set[str]:
    letters = "".join(filter(str.isalpha, text))
    return {letters[index : index + 2] for index in range(max(len(letters) - 1, 1))}
