import numpy as np
import pytest
from structlog.testing import capture_logs

from sentiment.bundle import pack_bundle, unpack_bundle
from sentiment.errors import UserError
from sentiment.inference.predictor import load_predictor
from sentiment.inference.settings import Inference
from sentiment.networks.sizes import Sizes
from sentiment.text.rules import TextRules
from sentiment.training.examples import Example, Parts, partition
from sentiment.training.metrics import chance_of_difference, measure
from sentiment.training.settings import Training

TINY = Sizes(embedding=16, filters=16, lstm_hidden=8, head_hidden=32)


def numbered(label, count):
    return [Example(f"{label}第{number}条", label) for number in range(count)]


@pytest.fixture
def train(torch):
    from sentiment.training.trainer import train_bundle

    def train(parts, parent=None, **settings):
        training = Training(network=TINY, **settings)
        return train_bundle(parts, training, "mine", "cpu", lambda batches, _: batches, parent)

    return train


def served(bundle):
    return load_predictor(unpack_bundle(pack_bundle(bundle), "mine"), Inference(), "mine")


def test_repeats_go_before_a_split_that_keeps_each_class_in_proportion():
    examples = numbered("negative", 100) + numbered("positive", 20)
    parts = partition([*examples, Example("NEGATIVE 第０條", "positive")], [], seed=1)
    assert sorted(example for part in parts for example in part) == sorted(examples)
    assert [sum(e.label == "positive" for e in part) for part in parts] == [16, 2, 2]


def test_post_that_is_also_in_dev_does_not_train():
    examples = numbered("negative", 10) + numbered("positive", 10)
    assert partition(examples, examples[:2], seed=1) == (examples[2:], examples[:2], [])


def test_one_class_is_refused_with_what_was_found():
    with pytest.raises(UserError, match="9 negative"):
        partition(numbered("negative", 9), [], seed=1)


def test_figures_count_no_answer_as_wrong():
    truths = ["negative", "negative", "negative", "positive"]
    figures = measure(truths, ["negative", None, "positive", "positive"])
    assert (figures["accuracy"], figures["macro_f1"]) == (0.5, round((0.5 + 2 / 3) / 2, 4))
    assert (figures["negative_precision"], figures["positive_precision"]) == (1, 0.5)


def test_difference_is_noise_unless_it_is_lopsided():
    assert chance_of_difference(0, 0) == 1
    assert chance_of_difference(121, 59) == pytest.approx(5.45e-6, rel=0.01)
    assert chance_of_difference(12, 9) > 0.5


def test_training_learns_two_classes_and_stops_when_it_gains_no_more(train, labelled_rows):
    rows = [row for row in labelled_rows[::20] if row["label"] != "neutral"]
    examples = [Example(row["text"], row["label"]) for row in rows]
    bundle = train(
        Parts(examples, examples, []), epochs=15, learning_rate=0.01, text=TextRules(min_count=1)
    )
    answers = served(bundle).predict([text for text, _ in examples])
    assert bundle.manifest.scores["dev_accuracy"] > 0.97
    assert {answer.scores["neutral"] for answer in answers} == {0}

    contrary = [Example(t, "negative" if was == "positive" else "positive") for t, was in examples]
    with capture_logs() as logs:
        train(Parts(examples, contrary, []), epochs=30, patience=2, learning_rate=0.01)
    assert 3 <= len(logs) < 10


def test_same_seed_gives_the_same_bundle(train):
    parts = partition(numbered("negative", 20) + numbered("positive", 20), [], seed=1)
    first, again, other = (pack_bundle(train(parts, epochs=1, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_fine_tuning_learns_a_new_word_and_keeps_the_rest(train, tiny_bundles, labelled_rows):
    parent = unpack_bundle(tiny_bundles[0].read_bytes(), "parent")
    things = [
        "耳机",
        "外卖",
        "酒店",
        "奶茶",
        "手机",
        "电池",
        "快递",
        "客服",
        "屏幕",
        "房间",
        "电影",
        "衣服",
        "鞋子",
        "面包",
    ]
    examples = [
        Example(f"{lead}{thing}{word}", label)
        for word, label in (("鼹鼠", "negative"), ("麒麟", "positive"))
        for lead in ("", "这个", "今天的")
        for thing in things
    ]
    child = train(partition(examples, [], 1), parent, epochs=8, learning_rate=0.003)

    assert child.vocabulary[: len(parent.vocabulary)] == parent.vocabulary
    answers = served(child).predict(["沙发鼹鼠", "沙发麒麟"])
    assert [answer.label for answer in answers] == ["negative", "positive"]
    texts = [row["text"] for row in labelled_rows]
    before, after = (served(bundle).scores(texts).argmax(1) for bundle in (parent, child))
    assert np.mean(before == after) > 0.85
