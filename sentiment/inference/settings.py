"""Settings for running a model."""

from typing import Literal

from pydantic import Field

from sentiment.section import Section


class Inference(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(1, ge=1)
    """CPU threads for one model. More scorers use more cores better than more threads do."""
