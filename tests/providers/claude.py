"""A mock of Anthropic's Messages API that binds each thinking block to its prompt."""

import hashlib
import json
import uuid

from tests.model_server import event

FOUND = json.dumps({"memories": [{"text": "I keep bees", "quote": "I keep bees"}]})


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature(request, messages):
    """A digest of the system prompt, the tools and these messages. Cache marks do not count."""
    contents = [request.get("system", []), *(message["content"] for message in messages)]
    blocks = [{**block, "cache_control": None} for c in contents for block in as_blocks(c)]
    text = json.dumps([request.get("tools"), blocks], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def thinking_sent(request):
    """Each thinking block, with the index of its message."""
    messages = enumerate(request["messages"])
    return [(n, b) for n, m in messages for b in as_blocks(m["content"]) if "thinking" in b["type"]]


def claude(request):
    """Thinks, calls the first tool once in each turn, and then says "Done."."""
    messages = request["messages"]
    for n, block in thinking_sent(request):
        if block.get("signature", block.get("data")) != signature(request, messages[:n]):
            return 400, "Invalid signature. The block is bound to a different conversation."
    signed = signature(request, messages)
    thought = {"type": "thinking", "thinking": "I should pay.", "signature": signed}
    extracting = "long-term memory" in str(request.get("system")) and "tools" not in request
    stop, last = "end_turn", {"type": "text", "text": FOUND if extracting else "Done."}
    if "tools" in request and "tool_result" not in str(messages[-1]):
        call = {"id": uuid.uuid4().hex, "name": "pay", "input": {"amount": 1500}}
        stop, last = "tool_use", {"type": "tool_use", **call}
    return claude_reply(request, [thought, last], stop)


def claude_reply(request, content, stop="end_turn"):
    usage = {"input_tokens": 1, "output_tokens": 1}
    body = {"type": "message", "id": uuid.uuid4().hex, "role": "assistant", "model": "m"}
    body |= {"content": content, "stop_reason": stop, "usage": usage}
    return claude_events(body) if request.get("stream") else body


def claude_events(body):
    deltas = {
        "text": ("text_delta", "text"),
        "thinking": ("thinking_delta", "thinking"),
        "signature": ("signature_delta", "signature"),
        "input": ("input_json_delta", "partial_json"),
    }
    yield event({"type": "message_start", "message": {**body, "content": [], "stop_reason": None}})
    for n, block in enumerate(body["content"]):
        begun = {name: type(value)() if name in deltas else value for name, value in block.items()}
        yield event({"type": "content_block_start", "index": n, "content_block": begun})
        for name in filter(deltas.get, block):
            kind, field = deltas[name]
            value = json.dumps(block[name]) if name == "input" else block[name]
            delta = {"type": kind, field: value}
            yield event({"type": "content_block_delta", "index": n, "delta": delta})
        yield event({"type": "content_block_stop", "index": n})
    ending = {"stop_reason": body["stop_reason"]}
    yield event({"type": "message_delta", "delta": ending, "usage": body["usage"]})
    yield event({"type": "message_stop"})
