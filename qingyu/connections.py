"""How commands and roles reach Redis."""

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def connect_redis(url: str) -> Redis:
    """Return a client that connects on first use, and raises RedisError rather than hang."""
    return Redis.from_url(
        url, socket_connect_timeout=3, socket_timeout=10, retry=Retry(NoBackoff(), retries=1)
    )
