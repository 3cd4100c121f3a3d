"""Settings for training."""

from pydantic import Field

from sentiment.networks.sizes import Sizes
from sentiment.section import Section
from sentiment.text.rules import TextRules


class Training(Section):
    network: Sizes = Sizes()
    text: TextRules = TextRules()
    epochs: int = Field(30, ge=1)
    patience: int = Field(5, ge=1)
    """Training stops after this many epochs without a better macro-F1 on the dev posts."""
    batch_posts: int = Field(64, ge=1)
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(1e-4, ge=0)
    embedding_dropout: float = Field(0.3, ge=0, lt=1)
    word_dropout: float = Field(0.3, ge=0, lt=1)
    """How often a word must do with its characters' vectors alone."""
    adversarial_step: float = Field(0, ge=0)
    """Above 0, every post is learnt again with its vectors pushed this far the wrong way."""
    seed: int = Field(1, ge=0)
