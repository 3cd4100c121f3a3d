"""How commands and roles reach Redis, and what they say when they cannot."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from redis import Redis, RedisError, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from qingyu.redis_security import RedisSecurity
from sentiment.errors import UserError

if TYPE_CHECKING:
    from qingyu.settings import Settings

WATCH_SECONDS = 15

_LIMITS = {"socket_connect_timeout": 3, "socket_timeout": 10}

# Sentinel's client reports a refusal as text inside another error, so text is what is matched.
_REFUSALS = {
    ("CERTIFICATE_VERIFY_FAILED",): "It shows a certificate that we cannot trust: set "
    "redis_security.ca_file to its authority, and use a host name that it lists.",
    ("CERTIFICATE_REQUIRED", "UNKNOWN_CA", "ALERT_BAD_CERTIFICATE", "ALERT_CERTIFICATE"): "It "
    "wants a client certificate that it knows: mend redis_security.certificate_file and key_file.",
    ("AuthenticationError", "without any password configured"): "The password is wrong or "
    "missing: mend redis_security.username and password, or sentinel_password for a sentinel.",
    ("NoPermissionError", "NOPERM", "executing the script"): "A permission is missing: grant the "
    "ACL that docs/security.md gives.",
}


def connect_redis(settings: "Settings") -> Redis:
    """Return a client that connects on first use, and raises RedisError rather than hang."""
    return redis_at(settings.redis_url, settings.redis_security if settings.redis else None)


def redis_at(url: str, security: RedisSecurity | None = None) -> Redis:
    """For a server of our own. A configured one is reached through `connect_redis`."""
    security = security or RedisSecurity()
    tls = _tls_options(url, security)
    login = {"username": security.username, "password": security.secret("password")}
    options: dict[str, Any] = {**_LIMITS, **tls, **login, "retry": Retry(NoBackoff(), retries=1)}
    try:
        in_url = parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError:  # Its message would quote a part of the password.
        raise UserError(
            "QINGYU_REDIS is not a valid URL. Put a password with / ? or # in it "
            "into redis_security.password instead."
        ) from None
    if not security.sentinels:
        return Redis.from_url(url, **options)
    sentinel_login = {
        "username": security.sentinel_username,
        "password": security.secret("sentinel_password"),
    }
    tls["ssl"] = options["ssl"] = bool(tls)
    sentinel = Sentinel(security.sentinels, sentinel_kwargs=_LIMITS | tls | sentinel_login)
    options |= {name: in_url[name] for name in ("db", "username", "password") if name in in_url}
    master = urlsplit(url).netloc.rpartition("@")[2].partition(":")[0]  # In its own letter case.
    client: Redis = sentinel.master_for(master, **options)
    return client


def redis_trouble(error: RedisError) -> str:
    remedy = _remedy(error) or (
        "Start it (`qingyu up` runs a local one), or mend its URL in QINGYU_REDIS; "
        "one that hangs up may want TLS (rediss://) or a client certificate."
    )
    return f"Cannot use Redis: {str(error).rstrip('.')}. {remedy}"


def check_access(redis: Redis, prefix: str) -> None:
    """Raise RedisError unless we may run each kind of command that we need. It changes nothing."""
    key = f"{prefix}:access"
    redis.get(key)
    step = redis.pipeline(transaction=True)
    for command in _harmless_commands(key):
        step.execute_command(*command)
    step.execute()


async def refuse_bad_access(redis: Redis, prefix: str) -> None:
    """Raise if Redis refuses us. An outage passes, as every role outlasts one."""
    try:
        await asyncio.to_thread(check_access, redis, prefix)
    except RedisError as error:
        if _remedy(error):
            raise UserError(redis_trouble(error)) from None


async def watch_access(redis: Redis, prefix: str) -> None:
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        await refuse_bad_access(redis, prefix)


def _harmless_commands(key: str) -> Iterator[tuple[str | int, ...]]:
    yield from ((read, key) for read in ("HGETALL", "SMEMBERS", "ZCARD", "EXISTS"))
    yield from ((write, key, 0) for write in ("HDEL", "SREM", "ZREM", "EXPIRE"))
    yield "LTRIM", key, 0, 0
    yield "SET", key, 0, "XX"
    yield "EVAL", "return 0", 1, key


def _remedy(error: RedisError) -> str | None:
    said = f"{type(error).__name__} {error}"
    return next((text for signs, text in _REFUSALS.items() if any(s in said for s in signs)), None)


def _tls_options(url: str, security: RedisSecurity) -> dict[str, Any]:
    if not url.startswith("rediss://"):
        if security.has_certificates:
            raise UserError(
                "[redis_security] names certificates, but QINGYU_REDIS has no TLS. "
                "Start its URL with rediss://."
            )
        return {}
    security.ssl_context()  # Names a bad file now, where the client would report an outage.
    files = {
        "ssl_ca_certs": security.ca_file,
        "ssl_certfile": security.certificate_file,
        "ssl_keyfile": security.key_file,
    }
    return {
        **{name: str(path.expanduser()) for name, path in files.items() if path},
        "ssl_password": security.secret("key_password"),
        "ssl_check_hostname": True,
    }
