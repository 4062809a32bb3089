"""Mocks of Anthropic's and OpenAI's prompt caches, which keep a bill as those providers would."""

import json
from collections import Counter
from itertools import accumulate

from memory import count_tokens
from tests.providers.claude import as_blocks, claude_reply


class Cache:
    """A mock server's `answer`. `reply(system, last message)` gives the text to answer with."""

    minimum = 1024  # tokens in the shortest prefix that is cached

    def __init__(self, reply):
        self.reply, self.prefixes, self.bills = reply, set(), []

    def bill(self, tools, blocks, readable, written):
        """`readable` and `written` are the indexes of blocks at which a prefix may end."""
        texts = [json.dumps(tools), *(block["text"] for block in blocks)]
        sizes = list(accumulate(map(count_tokens, texts)))[1:]
        keys = list(accumulate(texts, lambda key, text: hash((key, text))))[1:]
        read = max((sizes[n] for n in readable if keys[n] in self.prefixes), default=0)
        written = [n for n in written if sizes[n] >= self.minimum]
        self.prefixes.update(keys[n] for n in written)
        cached = max([read, *(sizes[n] for n in written)])
        self.bills.append(Counter(read=read, written=cached - read, total=sizes[-1]))
        return self.reply(blocks[0]["text"], blocks[-1]["text"])


class ClaudeCache(Cache):
    """Writes at up to four marks, and looks for a hit up to 20 blocks before each."""

    def __call__(self, request):
        contents = [request["system"], *(message["content"] for message in request["messages"])]
        blocks = [block for content in contents for block in as_blocks(content)]
        marks = [n for n, block in enumerate(blocks) if "cache_control" in block]
        if len(marks) > 4 or not all(block["text"].strip() for block in blocks):
            return 400, "Too many marks, or an empty text block."
        readable = [n for mark in marks for n in range(max(0, mark - 19), mark + 1)]
        text = self.bill(request.get("tools"), blocks, readable, marks)
        return claude_reply(request, [{"type": "text", "text": text}])


class OpenAICache(Cache):
    """Matches only at a mark. Unless the mode is explicit, it also marks the prompt's end."""

    def __call__(self, request):
        blocks = [block for item in request["input"] for block in as_blocks(item["content"])]
        marks = [n for n, block in enumerate(blocks) if "prompt_cache_breakpoint" in block]
        if any(blocks[n]["type"] != "input_text" for n in marks):
            return 400, "A reply cannot carry a breakpoint."
        if request.get("prompt_cache_options", {}).get("mode") != "explicit":
            marks.append(len(blocks) - 1)
        text = self.bill(request.get("tools"), blocks, marks, marks[-4:])
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": "msg", "role": "assistant", "content": content}]
        return {"id": f"r{len(self.bills)}", "model": "m", "status": "completed", "output": output}
