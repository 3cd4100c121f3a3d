"""From text to label with one bundle."""

from collections.abc import Sequence

import numpy as np

from sentiment.bundle import BadBundle, Bundle
from sentiment.inference.devices import choose_device
from sentiment.inference.engine import Engine, Scores, probabilities
from sentiment.inference.onnx_engine import OnnxEngine
from sentiment.inference.prediction import Prediction
from sentiment.inference.settings import Inference
from sentiment.labels import LABELS
from sentiment.text.readability import Readability
from sentiment.text.tokenizer import Tokenizer
from sentiment.text.vocabulary import Vocabulary

PROBE_TOLERANCE = 0.05


class Predictor:
    def __init__(self, bundle: Bundle, engine: Engine, name: str) -> None:
        rules = bundle.manifest.text
        self.name = name
        self.engine = engine
        self.labels = bundle.manifest.labels
        self._tokenizer = Tokenizer(rules)
        self._vocabulary = Vocabulary(bundle.vocabulary, rules.max_tokens)
        self._readability = Readability(rules, self._vocabulary)

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        """Return one prediction a text, in order. A class that the model lacks scores 0."""
        obstacles, readable = [], []
        for text in texts:
            words = self._tokenizer.words(text)
            obstacles.append(obstacle := self._readability.obstacle(words))
            if not obstacle:
                readable.append(self._vocabulary.ids(words))
        scores = np.zeros((len(readable), len(LABELS)))
        if readable:
            scores[:, list(map(LABELS.index, self.labels))] = probabilities(self.engine, readable)
        scored = (
            Prediction(LABELS[best], dict(zip(LABELS, row, strict=True)))
            for best, row in zip(scores.argmax(1).tolist(), scores.round(4).tolist(), strict=True)
        )
        return [Prediction(None, None, why) if why else next(scored) for why in obstacles]

    def scores(self, texts: Sequence[str]) -> Scores:
        """Return the scores of `labels` for one or more texts, readable or not."""
        posts = [self._vocabulary.ids(self._tokenizer.words(text)) for text in texts]
        return probabilities(self.engine, posts)

    def unknown_words(self, text: str) -> tuple[int, list[str]]:
        """Return how many words the text has, and those that the model has no vector for."""
        words = self._tokenizer.words(text)
        return len(words), [word for word in words if word not in self._vocabulary]


def load_predictor(bundle: Bundle, settings: Inference, name: str) -> Predictor:
    """Return a warm predictor that has reproduced the bundle's probes, or raise BadBundle."""
    device = choose_device(settings.device)
    probes = bundle.manifest.probes
    try:
        predictor = Predictor(bundle, _engine(bundle, device, settings.threads), name)
        drift = np.abs(predictor.scores(list(probes)) - list(probes.values())).max()
    except Exception as error:  # The engines' errors share no other base.
        raise BadBundle(f"Model {name} does not run: {error}. Train it again.") from error
    if not drift <= PROBE_TOLERANCE:
        raise BadBundle(
            f"Model {name} misses the scores stored in its bundle by {drift:.2f} on "
            f"{predictor.engine.description}. Train it again with this build."
        )
    return predictor


def _engine(bundle: Bundle, device: str, threads: int) -> Engine:
    if device == "cpu":
        return OnnxEngine(bundle.graph, threads)
    from sentiment.inference.torch_engine import TorchEngine, load_network

    return TorchEngine(load_network(bundle.weights, bundle.manifest.sizes), device, half=True)
