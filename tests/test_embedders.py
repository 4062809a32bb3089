import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest

from errors import BadInput, Unavailable
from memory.recall.embedders import open_embedder, quantise
from settings import Settings


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.batches.append(texts)
        data = [{"index": n, "embedding": [len(text), 1]} for n, text in enumerate(texts)]
        self.send_response(
            413 if max(map(len, texts)) > self.server.longest else self.server.status
        )
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.batches, server.status, server.longest = [], 200, 10_000
        url = f"http://127.0.0.1:{server.server_port}"
        server.embedder = open_embedder(Settings(embeddings="openai:m", embeddings_base_url=url))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def test_a_provider_gets_characters_in_batches_of_ten(server):
    texts = ["我对芒果过敏" * n for n in range(11, 0, -1)]
    vectors = await server.embedder.embed(texts)
    assert [len(batch) for batch in server.batches] == [10, 1]
    assert server.batches[0][0] == "我对芒果过敏"
    assert np.allclose(vectors[:, 0] / vectors[:, 1], [len(text) for text in texts])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


async def test_a_failing_provider_is_left_alone_for_a_while(server):
    server.status = 401
    for _ in range(3):
        with pytest.raises(Unavailable, match="EMBEDDINGS_BASE_URL"):
            await server.embedder.embed(["bees"])
    assert len(server.batches) == 1


async def test_a_text_that_is_too_long_is_tried_shorter_and_is_no_outage(server):
    server.longest = 400
    assert len(await server.embedder.embed(["bees " * 400, "bees"])) == 2
    server.longest = 10
    with pytest.raises(Unavailable):
        await server.embedder.embed(["bees " * 400])
    assert len(await server.embedder.embed(["bees"])) == 1


def test_a_prefix_for_memories_makes_another_embedder():
    plain, marked = (open_embedder(Settings(embeddings_memory_prefix=p)) for p in ("", "passage:"))
    assert plain.name != marked.name


async def test_a_failed_download_names_the_way_out(monkeypatch):
    def offline(*_):
        raise OSError("no network")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(Unavailable, match=r"download.*EMBEDDINGS=none"):
        await open_embedder(Settings(embeddings="local")).embed(["bees"])


@pytest.mark.parametrize("value", ["lokal", "openai:", "local:x"])
def test_an_unknown_embedder_is_refused(value):
    with pytest.raises(BadInput, match="EMBEDDINGS"):
        open_embedder(Settings(embeddings=value))


def test_quantising_keeps_direction():
    assert quantise(np.array([[0.2, -0.05], [0, 0]], np.float32)) == [b"\x7f\xe0", b"\0\0"]
