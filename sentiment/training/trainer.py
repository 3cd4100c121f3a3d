"""From labelled texts to a bundle."""

from collections.abc import Sequence
from dataclasses import replace

from safetensors.torch import save

from sentiment.bundle import Bundle, Manifest
from sentiment.errors import UserError
from sentiment.inference.onnx_engine import OnnxEngine
from sentiment.inference.predictor import Predictor
from sentiment.inference.torch_engine import TorchEngine, load_network
from sentiment.labels import LABELS, Label
from sentiment.networks.dual import Dual
from sentiment.networks.dual_graph import dual_graph
from sentiment.text.readability import main_script
from sentiment.text.rules import BRANDS, SLANG
from sentiment.text.tokenizer import Tokenizer
from sentiment.text.vocabulary import Vocabulary
from sentiment.training.examples import Example, Parts
from sentiment.training.fitting import Encoded, Track, fit
from sentiment.training.metrics import measure
from sentiment.training.settings import Training

# Fixed texts, as a bundle travels and must hold none of its training posts.
PROBES = (
    "好",
    "质量太差了，再也不会买[怒]",
    "非常滿意，物流很快👍",
    "@小店 周三下午三点开门 https://example.com/notice",
    "包装虽然简单，用起来却一点毛病都没有。" * 12,
    "A dull, lifeless and badly made film.",
    "What a warm and wonderful story!",
)


def train_bundle(
    parts: Parts,
    settings: Training,
    name: str,
    device: str,
    track: Track,
    parent: Bundle | None = None,
) -> Bundle:
    """A `parent` is fine-tuned: its sizes, classes and text rules stay, and words are added."""
    labels = tuple(label for label in LABELS if any(e.label == label for e in parts.train))
    dictionary = tuple(dict.fromkeys([*SLANG, *BRANDS, *settings.text.dictionary]))
    rules = settings.text.model_copy(update={"dictionary": dictionary})
    settings = settings.model_copy(update={"text": rules})
    if parent:
        settings, labels = _inherited(settings, labels, parent.manifest), parent.manifest.labels
    tokenizer = Tokenizer(settings.text)
    words = {text: tokenizer.words(text) for text, _ in (*parts.train, *parts.dev)}
    seen = [words[text] for text, _ in dict.fromkeys(parts.train)]
    rules = settings.text
    vocabulary = Vocabulary.count(seen, rules)
    if parent:
        merged = dict.fromkeys([*parent.vocabulary, *vocabulary.words])
        vocabulary = Vocabulary(list(merged), rules.max_tokens)
    else:
        rules = rules.model_copy(update={"script": main_script(seen)})

    def encoded(examples: Sequence[Example]) -> Encoded:
        posts = [vocabulary.ids(words[text]) for text, _ in examples]
        return Encoded(posts, [labels.index(label) for _, label in examples])

    train, dev = encoded(parts.train), encoded(parts.dev)
    start = load_network(parent.weights, settings.network) if parent else None
    network = fit(train, dev, vocabulary, labels, settings, device, track, start)
    manifest = Manifest(
        name=name, sizes=settings.network, labels=labels, text=rules, scores={}, probes={}
    )
    bundle = bundle_of(network, vocabulary.words, manifest)
    served = Predictor(bundle, OnnxEngine(bundle.graph, threads=1), name)
    scores: dict[str, float] = {}
    for part, examples in (("dev", parts.dev), ("test", parts.test)):
        if examples:
            answers = [answer.label for answer in served.predict([text for text, _ in examples])]
            figures = measure([label for _, label in examples], answers)
            scores |= {f"{part}_{figure}": figures[figure] for figure in ("accuracy", "macro_f1")}
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"scores": scores}))


def _inherited(settings: Training, labels: Sequence[Label], parent: Manifest) -> Training:
    if foreign := set(labels) - set(parent.labels):
        raise UserError(
            f"Model {parent.name} has no class {min(foreign)}. "
            "Leave those posts out, or train a new model without --from."
        )
    dictionary = tuple(dict.fromkeys([*parent.text.dictionary, *settings.text.dictionary]))
    text = parent.text.model_copy(update={"dictionary": dictionary})
    return settings.model_copy(update={"network": parent.sizes, "text": text, "word_dropout": 0})


def bundle_of(network: Dual, vocabulary: Sequence[str], manifest: Manifest) -> Bundle:
    """Store the weights in half precision, and make the graph and probes from what is stored."""
    weights = save({name: tensor.half() for name, tensor in network.state_dict().items()})
    stored = load_network(weights, manifest.sizes)
    arrays = {name: tensor.numpy() for name, tensor in stored.state_dict().items()}
    graph = dual_graph(arrays, manifest.sizes)
    bundle = Bundle(manifest=manifest, vocabulary=list(vocabulary), weights=weights, graph=graph)
    reference = Predictor(bundle, TorchEngine(stored, "cpu", half=False), manifest.name)
    scores = reference.scores(PROBES).astype(float).round(5).tolist()
    probes = {text: tuple(row) for text, row in zip(PROBES, scores, strict=True)}
    return replace(bundle, manifest=manifest.model_copy(update={"probes": probes}))
