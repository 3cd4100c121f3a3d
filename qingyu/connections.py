"""How commands and roles reach Redis."""

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry


def connect_redis(url: str) -> Redis:
    """Return a client that connects on first use, and raises RedisError rather than hang."""
    return Redis.from_url(
        url, socket_connect_timeout=3, socket_timeout=10, retry=Retry(NoBackoff(), retries=1)
    )


def redis_trouble(error: RedisError) -> str:
    return (
        f"Cannot use Redis: {str(error).rstrip('.')}. "
        "Start it (`qingyu up` runs a local one), or mend its URL in QINGYU_REDIS."
    )
