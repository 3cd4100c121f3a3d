import subprocess
import sys
from pathlib import Path

import pytest

from tests.stack import qingyu

TINY = "[training.network]\nembedding = 16\nfilters = 8\nlstm_hidden = 8\nlstm_layers = 1\n"


@pytest.fixture
def sheet(labelled_rows):
    names = {"negative": "负面", "neutral": "中性", "positive": "正面"}
    lines = [f"{row['text']}\t{names[row['label']]}\n" for row in labelled_rows[::10]]
    Path("posts.tsv").write_text("内容\t标签\n" + "".join(lines), encoding="utf-8")
    return len(lines)


def test_trained_bundle_scores_and_loses_to_the_starter(torch, sheet):
    Path("qingyu.toml").write_text(TINY)
    arguments = ("posts.tsv", "--out", "models/my model.qingyu", "--arch", "dual", "--epochs", 1)
    (trained,) = qingyu("train", *arguments, environment={"OMP_NUM_THREADS": "1"}).rows
    assert {"dev_macro_f1", "test_macro_f1"} <= trained.keys()

    (event,) = qingyu("score", "--text", "差", "--model", trained["bundle"]).rows
    assert event["model"] == "my-model"
    _, same, ours = qingyu("compare", "posts.tsv", "starter", "starter", trained["bundle"]).rows
    assert (same["verdict"], ours["verdict"]) == ("within noise", "worse")
    (figures,) = qingyu("evaluate", "posts.tsv", "--model", trained["bundle"]).rows
    assert (figures["posts"], figures["accuracy"]) == (sheet, ours["accuracy"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("train", "posts.tsv", "--out", "."), "is a folder"),
        (("train", "plain.txt", "--out", "x"), "no post with both a text and a label"),
        (("evaluate", "posts.tsv", "--model", "absent"), "Cannot read the bundle absent"),
        (("evaluate", "posts.tsv", "--model", "posts.tsv"), "is not a bundle"),
    ],
)
def test_bad_request_is_refused_in_one_line(torch, sheet, arguments, named):
    Path("plain.txt").write_text("很好\n", encoding="utf-8")
    done = qingyu(*arguments, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert named in done.stderr


def test_help_loads_no_heavy_library():
    program = "import sys, qingyu.cli; qingyu.cli.build_app(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "typer" in loaded
    assert not loaded & {"aiohttp", "aiokafka", "faust", "numpy", "onnxruntime", "redis", "torch"}
