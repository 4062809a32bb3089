"""A mock of OpenAI's API on loopback. It answers at once, and gives every system the same facts."""

import json
import re
import threading
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

from evals.bench.conversation import Exchange
from evals.bench.player import DIMENSIONS

Json = dict[str, Any]


class Provider:
    """The provider of one system. The model "chat" replies, and any other does memory's work."""

    def __init__(self, system: str, exchanges: list[Exchange]) -> None:
        self._system, self._exchanges = system, exchanges
        self._facts = [fact for exchange in exchanges for fact in exchange.facts]
        self.replies_asked_at: list[float] = []
        self.calls, self.tokens = Counter[str](), Counter[str]()
        """By job. Tokens are a quarter of the characters sent, with tools and schemas."""

    def answer(self, request: Json) -> Json:
        if "input" in request:
            texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
            rows = [{"index": n, "embedding": _vector(text)} for n, text in enumerate(texts)]
            return {"object": "list", "model": request["model"], "data": rows}
        if request["model"] == "chat":
            self.replies_asked_at.append(time.time())
            job, message = "reply", {"content": self._current.assistant}
        else:
            job, message = self._memory_work(request["messages"])
        sent = [request.get(part) for part in ("messages", "tools", "response_format")]
        self.calls[job] += 1
        self.tokens[job] += len(json.dumps(sent, ensure_ascii=False)) // 4
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        return {"id": uuid.uuid4().hex, "model": request["model"], "choices": [choice]}

    @property
    def _current(self) -> Exchange:
        return self._exchanges[len(self.replies_asked_at) - 1]

    def _memory_work(self, messages: list[Json]) -> tuple[str, Json]:
        texts = [fact["text"] for fact in self._current.facts]
        if self._system == "mem0":
            found = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
            return "extraction", {"content": json.dumps({"memory": found})}
        if self._system == "langmem":
            calls = [{"name": "Memory", "arguments": json.dumps({"content": t})} for t in texts]
            made = [{"id": uuid.uuid4().hex, "type": "function", "function": c} for c in calls]
            return "extraction", {"content": "", "tool_calls": made}

        instructions, given = messages[0]["content"], messages[-1]["content"]
        notes = " ".join(self._current.assistant.split())
        if '"gists"' in instructions:
            asked = re.findall(r"(?m)^#(\d+) user: (.{0,150})", given)
            gists = [{"id": number, "text": words} for number, words in asked]
            reply = {"gists": gists, "overview": [notes[:1000]], "summary": notes[:800]}
            return "reflection", {"content": json.dumps(reply)}
        if '"memories"' in instructions:
            quoted = [fact for fact in self._facts if fact["quote"] in given]
            return "extraction", {"content": json.dumps({"memories": quoted})}
        return "summary", {"content": notes[:800]}


@contextmanager
def serving(provider: Provider) -> Iterator[str]:
    """Serve a provider, and yield its base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # so that clients keep their connections, as in real use
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(provider.answer(request)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _vector(text: str) -> list[float]:
    random = np.random.default_rng(zlib.crc32(text.encode()))
    vector: list[float] = random.standard_normal(DIMENSIONS).round(5).tolist()
    return vector
