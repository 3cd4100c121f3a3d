"""Where training happens: the device, the progress display, and what survives an interruption."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sentiment.errors import UserError
from sentiment.whole_files import writing

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Wraps a run of steps in a progress display with the given title."""


def quietly(steps: Sequence[Any], title: str) -> Iterable[Any]:
    return steps


def fingerprint(*inputs: Any) -> str:
    """Name a piece of work by all that decides its result."""
    digest = hashlib.sha256()
    for each in inputs:
        raw = each.tobytes() if isinstance(each, np.ndarray) else each
        digest.update(raw if type(raw) is bytes else json.dumps(raw, sort_keys=True).encode())
    return digest.hexdigest()[:16]


@dataclass(frozen=True, slots=True, kw_only=True)
class Workshop:
    device: Literal["cpu", "cuda"] = "cpu"
    cores: int = 1
    track: Track = quietly
    folder: Path | None = None
    """Keeps checkpoints and finished steps, each under its fingerprint."""
    resuming: bool = False
    """Whether to refuse a run that is none of those with checkpoints."""

    def checkpoints(self, run: str) -> Path | None:
        if self.folder is None:
            return None
        own, every = self.folder / f"run-{run}", list(self.folder.glob("run-*"))
        if self.resuming and every and own not in every:
            raise UserError(
                f"The checkpoints in {self.folder} are of other posts or settings. "
                "Repeat the first command exactly, or leave out --resume to start anew."
            )
        return own

    def kept(self, name: str, make: Callable[[], NDArray[np.float32]]) -> NDArray[np.float32]:
        """Return what an earlier run made under this name, or make it and keep it."""
        if self.folder is None:
            return make()
        path = self.folder / f"{name}.npy"
        if not path.exists():
            made = make()
            path.parent.mkdir(parents=True, exist_ok=True)
            with writing(path) as part:
                np.save(part, made)
        array: NDArray[np.float32] = np.load(path)
        return array
