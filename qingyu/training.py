"""Training into a bundle file, with progress on standard error."""

import importlib.util
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from qingyu.cores import usable_cores
from qingyu.files.whole import writing
from qingyu.models import read_bundle_file
from qingyu.output import say
from qingyu.settings import Settings
from sentiment.bundle import Manifest, pack_bundle, unpack_bundle
from sentiment.errors import UserError
from sentiment.inference.devices import choose_device
from sentiment.training.examples import Example, partition, stressing


def check_can_train(out: Path) -> None:
    """Find out now, and not after an hour's training."""
    if not all(map(importlib.util.find_spec, ("torch", "onnx"))):
        raise UserError('Training needs torch and onnx. In the checkout: pip install ".[train]"')
    if out.is_dir():
        raise UserError(f"{out} is a folder. Name the file to write, as in {out}/mine.qingyu.")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"Cannot write in {folder}. Choose another place with --out.")


def train_into(
    out: Path,
    name: str | None,
    examples: Sequence[Example],
    stressed: Sequence[Example],
    dev: Sequence[Example],
    start: str | None,
    settings: Settings,
) -> Manifest:
    parts = partition([*stressed, *examples], dev, settings.training.seed)
    parent = unpack_bundle(read_bundle_file(start, settings), start) if start else None
    device = choose_device(settings.inference.device)
    say(f"Training on {len(parts.train):,} distinct posts, on the {device.upper()}.")

    import torch

    from sentiment.training.trainer import train_bundle

    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    torch.set_flush_denormal(True)  # Gradients that fade along an LSTM would crawl on the CPU.
    name = name or re.sub(r"\s+", "-", out.stem)
    bundle = train_bundle(
        stressing(parts, stressed), settings.training, name, device, _progress, parent
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with writing(out) as part:
        part.write_bytes(pack_bundle(bundle))
    return bundle.manifest


def _progress(batches: Sequence[list[int]], title: str) -> Iterable[list[int]]:
    console = Console(stderr=True)
    return track(batches, title, console=console, transient=True, disable=not console.is_terminal)
