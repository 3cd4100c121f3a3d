"""A bundle's bytes in Redis, in pieces small enough that no command holds Redis up."""

from typing import cast

from redis import Redis

from model_store.catalogue import Version
from sentiment.bundle import BadBundle, checksum

CHUNK_BYTES = 512 * 1024
UNFINISHED_SECONDS = 3600


class Chunks:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = prefix

    def keys(self, version: Version) -> list[str]:
        starts = range(0, version.size, CHUNK_BYTES)
        return [f"{self._prefix}:models:chunk:{version.upload}:{start}" for start in starts]

    def upload(self, version: Version, blob: bytes) -> None:
        """The chunks expire unless the registry adopts them, so a broken upload leaves nothing."""
        for index, key in enumerate(self.keys(version)):
            chunk = memoryview(blob)[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]
            self._redis.set(key, chunk, ex=UNFINISHED_SECONDS)

    def download(self, version: Version) -> bytes:
        blob = b"".join([cast(bytes, self._redis.get(key) or b"") for key in self.keys(version)])
        if checksum(blob) != version.checksum:
            raise BadBundle(
                f"Model {version.name} is damaged in Redis: it does not match its checksum. "
                f"Mend it with `qingyu models publish BUNDLE --name {version.name}`."
            )
        return blob
