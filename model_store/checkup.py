"""What `qingyu doctor` asks about models."""

from typing import cast

from redis import Redis, ResponseError

from model_store.gate import admit
from model_store.registry import Registry
from sentiment.errors import UserError
from sentiment.inference.settings import Inference


def faults(redis: Redis, prefix: str) -> list[str]:
    """Return each fault with its remedy. Raises RedisError when Redis is out of reach."""
    return [*_model_faults(redis, prefix), *_storage_faults(redis)]


def _model_faults(redis: Redis, prefix: str) -> list[str]:
    registry = Registry(redis, prefix)
    try:
        live = registry.catalogue().version("live")
        admit(registry.pull(live.name), live.name, Inference(device="cpu"))
    except UserError as error:
        return [str(error)]
    return []


def _storage_faults(redis: Redis) -> list[str]:
    facts = _server_facts(redis)
    found = []
    policy = facts.get("maxmemory_policy", "")
    if policy.startswith("allkeys") and facts.get("maxmemory") != "0":
        found.append(
            f"Redis's maxmemory-policy is {policy}, so it may evict models and labels when it is "
            "full. Set it to noeviction."
        )
    if facts.get("aof_enabled") == "0" and facts.get("save") == "":
        found.append(
            "Redis keeps nothing on disk, so its restart would lose every model and label. "
            "Set `appendonly yes`."
        )
    if "err" in (facts.get("rdb_last_bgsave_status"), facts.get("aof_last_write_status")):
        found.append("Redis's last write to disk failed. Check its disk and its log.")
    return found


def _server_facts(redis: Redis) -> dict[str, str]:
    """Managed services often forbid CONFIG, and some INFO too. What they hide is not judged."""
    facts: dict[str, object] = {}
    for ask in (redis.info, lambda: redis.config_get("save")):
        try:
            facts |= cast(dict[str, object], ask())
        except ResponseError:
            continue
    return {name: str(value) for name, value in facts.items()}
