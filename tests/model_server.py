"""A scripted OpenAI-compatible server on loopback, for faults that only show on the wire."""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Reply:
    """A Chat Completions reply. Each of `pieces` and `fields` is streamed as a chunk of its own."""

    def __init__(self, *pieces, finish="stop", **fields):
        self.pieces, self.finish, self.fields = pieces, finish, fields

    def body(self):
        message = {"content": "".join(self.pieces), **self.fields}
        return completion("message", message, self.finish)

    def events(self):
        deltas = [{name: value} for name, value in self.fields.items()]
        for delta in deltas + [{"content": piece} for piece in self.pieces]:
            yield event(completion("delta", delta, None))
        if self.finish:
            yield event(completion("delta", {}, self.finish))
            yield "data: [DONE]\n\n"


def calling(name, arguments, **extras):
    """A reply's `tool_calls`. `arguments` is the JSON as written."""
    function = {"name": name, "arguments": arguments}
    return [
        {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function, **extras}
    ]


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def chatty(request):
    """Replies "Noted, thanks.", and extracts each message word for word."""
    last = request["messages"][-1]["content"]
    if "long-term memory" in request["messages"][0]["content"]:
        return json.dumps({"memories": [{"text": last, "quote": last, "kind": "fact"}]})
    return "Noted, thanks."


@contextmanager
def model_server(answer=chatty):
    """`answer(request)` gives the reply's text or a `Reply`, or a (status, message) to fail with.

    For another API it gives the body as a dict, or the events of a stream as an iterator. Each
    request is noted with its `path` and `headers`.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request |= {"path": self.path, "headers": str(self.headers)}
            requests.append(request)
            reply = answer(request)
            if isinstance(reply, str):
                reply = Reply(*reply.partition(" "))
            if isinstance(reply, Reply):
                reply = reply.events() if request.get("stream") else reply.body()
            with suppress(ConnectionError):
                if isinstance(reply, tuple):
                    error = reply[1] if isinstance(reply[1], dict) else {"message": reply[1]}
                    self.send(reply[0], "application/json", [json.dumps({"error": error})])
                elif isinstance(reply, dict):
                    self.send(200, "application/json", [json.dumps(reply)])
                else:
                    self.send(200, "text/event-stream", reply)

        def send(self, status, content_type, parts):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            for part in parts:
                self.wfile.write(part.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield {"MODEL": "scripted", "OPENAI_BASE_URL": url}, requests
        finally:
            server.shutdown()


def completion(part, message, finish):
    choice = {"index": 0, part: {"role": "assistant", **message}, "finish_reason": finish}
    kind = "chat.completion" + ".chunk" * (part == "delta")
    return {"id": "1", "object": kind, "created": 0, "model": "m", "choices": [choice]}
