"""A client's own requests, for a title, tags, follow-ups, a search query or a translation.

They arrive as if the user had sent them. They go to the bare model, and nothing is stored.
"""

import json
import re

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from about import NAME
from app.web.access import Access
from app.web.completions.pasted import split_pasted
from app.web.completions.request import ClientHeaders, CompletionRequest, Message
from errors import BadInput
from graph.agent import Agent
from memory import UserMemory, call_model, without_thinking

TASK_MODEL = f"{NAME}-tasks"

_OPENINGS = (  # of Open WebUI's default prompts, and then of LibreChat's
    "### Task:",
    "Your task is to reflect the speaker's",
    "You have been provided with a set of responses",
    "Provide a concise, 5-word-or-less title",
    "Analyze this conversation and provide:\n1. The detected language",
)
# LobeHub and Cherry Studio send the chat to be named as the message.
_WHOLE_CHAT = re.compile(r'(?i)user: |<user>|\[\s*\{\s*"role"')
_SHORTEST_QUOTE = 20  # characters: a user may well say what a shorter reply said
_KINDS = {"user": HumanMessage, "assistant": AIMessage}


async def is_task(
    body: CompletionRequest,
    client: ClientHeaders,
    access: Access,
    task_model_callers: set[tuple[str, str]],
) -> bool:
    """Guess only for a caller that sends no task header, and has never asked for the task model."""
    caller = access.identity.tenant, access.identity.user
    if body.model == TASK_MODEL:
        task_model_callers.add(caller)
        return True
    if client.task or (body.response_format or {}).get("type", "text") != "text":
        return True
    if client.task is not None or caller in task_model_callers:
        return False
    return await _looks_like_a_task(body.messages, access.memory)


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


async def _looks_like_a_task(messages: list[Message], memory: UserMemory) -> bool:
    """Compare a request with the clients' default prompts, which are all of one message."""
    system = [m.text for m in messages if m.role in {"system", "developer"}]
    if len(messages) != len(system) + 1:
        return False
    text = messages[-1].text
    if text.rstrip().endswith("</chat_history>") or split_pasted(text)[0].startswith(_OPENINGS):
        return True
    if not system:
        return False
    if system[0].startswith("Available Tools:") or _WHOLE_CHAT.match(text):
        return True
    threads = await memory.threads.list()  # a translation's message is one whole reply
    entries = await memory.threads.transcript(threads[0]["id"]) if threads else []
    replies = {entry["text"].strip() for entry in entries if entry["role"] == "assistant"}
    return len(text) >= _SHORTEST_QUOTE and text.strip() in replies
