"""The CPU engine: a bundle's int8 graph on ONNX Runtime."""

import onnxruntime

from sentiment.inference.engine import Ids, Scores


class OnnxEngine:
    description = "ONNX Runtime, int8, CPU"
    group_tokens = 768  # Larger groups spill out of the processor's cache.

    def __init__(self, graph: bytes, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def logits(self, ids: Ids, lengths: Ids) -> Scores:
        logits: Scores = self._session.run(None, {"ids": ids, "lengths": lengths})[0]
        return logits
