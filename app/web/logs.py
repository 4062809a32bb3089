"""One JSON object a line, on stderr. Nothing that a user wrote is logged."""

import json
import logging
import time
import traceback
from collections import Counter
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult

from app.web.metrics import FIRST_TOKEN, NODE_TIME, TURNS
from graph.streaming import speaks


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):  # its message may quote a user
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("recollect").setLevel(logging.INFO)


class NodeCosts(BaseCallbackHandler):
    """Adds up one turn's `ms`, `input_tokens` and `output_tokens`, by node, and feeds /metrics."""

    run_inline = True

    def __init__(self) -> None:
        self.nodes: dict[str, Counter[str]] = {}
        self._running: dict[UUID, tuple[str, float]] = {}
        self._began, self._has_spoken = time.perf_counter(), False

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        node = (run.get("metadata") or {}).get("langgraph_node")
        if node == run.get("name") != "__start__":
            self._start(run_id, node)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **run: Any) -> None:
        if running := self._running.pop(run_id, None):
            node, seconds = running[0], time.perf_counter() - running[1]
            self.nodes[node]["ms"] += round(seconds * 1000)
            NODE_TIME.labels(node).observe(seconds)
        elif not run.get("parent_run_id"):
            TURNS.labels("failed" if isinstance(outputs, BaseException) else "ok").inc()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **run: Any) -> None:
        self.on_chain_end(error, run_id=run_id, **run)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **run: Any) -> None:
        if token and not self._has_spoken and self._running.get(run_id, [""])[0] == "respond":
            self._has_spoken = True
            FIRST_TOKEN.observe(time.perf_counter() - self._began)

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **run: Any
    ) -> None:
        metadata = run.get("metadata") or {}  # every agent's reply counts as `respond`'s
        self._start(run_id, "respond" if speaks(metadata) else metadata.get("langgraph_node"))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **run: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        usage = getattr(message, "usage_metadata", None)
        if (running := self._running.pop(run_id, None)) and usage:
            self.nodes[running[0]].update(
                {name: usage[name] for name in ("input_tokens", "output_tokens")}
            )

    def _start(self, run_id: UUID, node: str | None) -> None:
        if node:
            self.nodes.setdefault(node, Counter())
            self._running[run_id] = node, time.perf_counter()
