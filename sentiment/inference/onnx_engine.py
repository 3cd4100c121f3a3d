"""The CPU engine: a bundle's int8 graph on ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import onnxruntime

from sentiment.inference.engine import Ids, Pending, Scores


class OnnxEngine:
    """Each thread runs whole groups, as an LSTM's steps are too small to share out."""

    group_tokens = 768  # Larger groups spill out of the processor's cache.

    def __init__(self, graph: bytes, threads: int) -> None:
        self.description = f"ONNX Runtime, int8, {threads} CPU thread{'s' * (threads > 1)}"
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._pool = ThreadPoolExecutor(threads, "engine") if threads > 1 else None

    def start(self, ids: Ids, lengths: Ids) -> Pending:
        if self._pool and ids.size > self.group_tokens // 8:  # Less is not worth the hand-over.
            return self._pool.submit(self._logits, ids, lengths).result
        logits = self._logits(ids, lengths)
        return lambda: logits

    def _logits(self, ids: Ids, lengths: Ids) -> Scores:
        logits: Scores = self._session.run(None, {"ids": ids, "lengths": lengths})[0]
        return logits
