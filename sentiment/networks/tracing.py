"""Turning any network into an ONNX model."""

import io
import warnings

import torch
from torch import nn


def traced(network: nn.Module) -> bytes:
    """Return it in fp32. The newer exporter would fix an LSTM's number of steps."""
    model = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # Probes show whether the trace is true.
        torch.onnx.export(
            network.eval(),
            (torch.ones(2, 5, dtype=torch.long), torch.tensor([5, 3])),
            model,  # type: ignore[arg-type]
            input_names=["ids", "lengths"],
            output_names=["logits"],
            dynamic_axes={"ids": {0: "batch", 1: "time"}, "lengths": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return model.getvalue()
