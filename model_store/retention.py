"""How long Redis holds the text of a post that nobody has labelled."""

_DAY = 86_400
_DAYS = 7

TEXT_SECONDS = _DAYS * _DAY


def todays(key: str, now: float) -> tuple[str, int]:
    """Return today's key and its seconds to live. Text in one ever-renewed key would never go."""
    day = int(now // _DAY)
    return f"{key}:{day}", int((day + _DAYS) * _DAY - now)


def every_days(key: str, now: float) -> list[str]:
    """The keys that may still be there, newest first."""
    return [todays(key, now - back * _DAY)[0] for back in range(_DAYS)]
