"""A client's own requests, for a title, tags, follow-ups, a search query or a translation.

They arrive as if the user had sent them. They go to the bare model, and nothing is stored.
"""

import json
import re

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from app.web.completions.request import Chat, CompletionRequest
from errors import BadInput
from graph.agent import Agent
from memory import UserMemory, call_model, without_thinking

TASK_MODEL = "recollect-tasks"

_OPEN_WEBUI_OPENINGS = (
    "### Task:",
    "Available Tools:",
    "Your task is to reflect the speaker's",
    "You have been provided with a set of responses",
)
_QUOTED_CHAT = re.compile(r"(?im)^(?:(?:user|assistant): |<(?:user|assistant)>)")
_SHORTEST_QUOTE = 20  # characters: a user may well say what a shorter reply said
_KINDS = {"user": HumanMessage, "assistant": AIMessage}


async def is_task(body: CompletionRequest, chat: Chat, memory: UserMemory) -> bool:
    """Only the model's name is certain. The rest are the shapes of the clients' own prompts."""
    wants_json = (body.response_format or {}).get("type", "text") != "text"
    if body.model == TASK_MODEL or wants_json:
        return True
    if chat.earlier:  # a task is one message, with the chat quoted inside it
        return False
    if any(text.startswith(_OPEN_WEBUI_OPENINGS) for text in [chat.text, *chat.system]):
        return True
    if "</chat_history>" in body.messages[-1].text:
        return True
    if chat.system and _QUOTED_CHAT.search(chat.text):
        return True
    return await _quotes_a_reply(chat.text, memory)


async def do_task(agent: Agent, body: CompletionRequest) -> AIMessage:
    if agent.model is None:
        raise BadInput("Titles and other such tasks need a chat model. Set MODEL.")
    rules = [m.text for m in body.messages if m.role in {"system", "developer"}]
    if body.response_format and body.response_format.get("type") != "text":
        rules.append(f"Answer with JSON alone, in this format: {json.dumps(body.response_format)}")
    prompt: list[BaseMessage] = [SystemMessage("\n\n".join(rules))] if rules else []
    prompt += [_KINDS[m.role](m.text) for m in body.messages if m.role in _KINDS]
    reply = await call_model(agent.model, prompt, agent.settings.model_timeout)
    return AIMessage(without_thinking(reply.text), usage_metadata=reply.usage_metadata)


async def _quotes_a_reply(text: str, memory: UserMemory) -> bool:
    """As a translation does, or a title prompt that an administrator has rewritten."""
    threads = await memory.threads.list()
    entries = await memory.threads.transcript(threads[0]["id"]) if threads else []
    replies = [entry["text"].strip() for entry in entries if entry["role"] == "assistant"]
    return any(len(reply) >= _SHORTEST_QUOTE and reply in text for reply in replies)
