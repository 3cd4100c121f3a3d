"""The training loop."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import structlog
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from sentiment.inference.engine import Scores, padded, probabilities
from sentiment.inference.torch_engine import TorchEngine
from sentiment.labels import Label
from sentiment.networks.dual import Dual
from sentiment.text.vocabulary import Vocabulary
from sentiment.training.metrics import measure
from sentiment.training.rehearsal import Rehearsal
from sentiment.training.settings import Training
from sentiment.training.spelled import SpelledDual

Track = Callable[[Sequence[list[int]], str], Iterable[list[int]]]
"""Wraps an epoch's batches in a progress display with the given title."""

_AVERAGE_EVERY_STEPS = 4
_POSTS_TO_CALIBRATE = 200
_FEWEST_STEPS = 20

log = structlog.get_logger()


class Encoded(NamedTuple):
    posts: list[list[int]]
    classes: list[int]


def fit(
    train: Encoded,
    dev: Encoded,
    vocabulary: Vocabulary,
    labels: Sequence[Label],
    settings: Training,
    device: str,
    track: Track,
    parent: Dual | None = None,
) -> Dual:
    """Return the network of the epoch with the best dev macro-F1, calibrated on `dev`."""
    torch.manual_seed(settings.seed)
    shuffler = random.Random(settings.seed)
    model = SpelledDual(vocabulary, len(labels), settings)
    if parent:
        model.start_from(parent)
    model.to(device)
    rehearsal = parent and Rehearsal(parent, device)
    optimizer = torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    # What is judged and kept is the mean of about half an epoch's weights, which is steadier.
    memory = max(1, len(train.posts) / settings.batch_posts / _AVERAGE_EVERY_STEPS / 2)
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / memory))  # type: ignore[no-untyped-call]
    # The square root lifts a rare class without letting it win every doubt.
    weights = torch.bincount(torch.tensor(train.classes), minlength=len(labels)).clamp(1).rsqrt()
    criterion = nn.CrossEntropyLoss(weight=weights.to(device))

    best_result, best_epoch = (-1.0, 0.0), 0
    for epoch in range(1, settings.epochs + 1):
        batches = _batches(train.posts, settings.batch_posts, shuffler)
        for step, batch in enumerate(track(batches, f"Epoch {epoch}"), 1):
            arrays = (*padded([train.posts[i] for i in batch]), [train.classes[i] for i in batch])
            ids, lengths, classes = (torch.as_tensor(array, device=device) for array in arrays)
            optimizer.zero_grad()
            _learn(model, criterion, ids, lengths, classes, settings.adversarial_step)
            if rehearsal:
                rehearsal.loss(model).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            if step % _AVERAGE_EVERY_STEPS == 0 or step == len(batches):
                average.update_parameters(model)

        assert isinstance(average.module, SpelledDual)
        network = average.module.plain()
        scores = probabilities(TorchEngine(network, device, half=False), dev.posts)
        figures = measure([labels[i] for i in dev.classes], [labels[i] for i in scores.argmax(1)])
        loss = _loss(scores, dev.classes)
        log.info("epoch_ended", epoch=epoch, dev_macro_f1=figures["macro_f1"], dev_loss=loss)
        if (result := (figures["macro_f1"], -loss)) > best_result:
            best, best_scores, best_result, best_epoch = network, scores, result, epoch
        elif epoch - best_epoch >= settings.patience:
            break
    if len(dev.posts) < _POSTS_TO_CALIBRATE:
        return best.cpu()
    return _calibrated(best.cpu(), best_scores, dev.classes)


def _learn(
    model: SpelledDual,
    criterion: nn.Module,
    ids: Tensor,
    lengths: Tensor,
    classes: Tensor,
    adversarial_step: float,
) -> None:
    """Add one batch's gradients."""
    vectors = model.embed(ids)  # (batch, time, width)
    words = vectors.detach().requires_grad_()
    criterion(model.network.classify(words, lengths), classes).backward()
    assert words.grad is not None
    if adversarial_step:
        push = adversarial_step * nn.functional.normalize(words.grad, dim=(1, 2))
        criterion(model.network.classify(words + push, lengths), classes).backward()
    vectors.backward(words.grad)  # type: ignore[no-untyped-call]


def _batches(posts: Sequence[list[int]], size: int, shuffler: random.Random) -> list[list[int]]:
    """Batch posts of similar length, as padding costs as much as words do."""
    size = max(2, min(size, len(posts) // _FEWEST_STEPS))  # A small set needs steps too.
    order = sorted(range(len(posts)), key=lambda i: len(posts[i]) * shuffler.uniform(0.9, 1.1))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    shuffler.shuffle(batches)
    return batches


def _loss(scores: Scores, classes: Sequence[int], temperature: float = 1) -> float:
    logits = torch.from_numpy(scores).clamp(min=1e-12).log() / temperature
    return round(nn.functional.cross_entropy(logits, torch.tensor(classes)).item(), 5)


@torch.no_grad()
def _calibrated(network: Dual, scores: Scores, classes: Sequence[int]) -> Dual:
    temperature = min(np.geomspace(0.5, 4, 61).tolist(), key=lambda t: _loss(scores, classes, t))
    for parameter in network.output.parameters():
        parameter.div_(temperature)
    return network
