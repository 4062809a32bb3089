"""`make demo`: a short story that shows memory change, and then the comparison."""

import asyncio
import sys
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import SecretStr

from errors import RecollectError
from examples.shop import PROFILE
from examples.shop.comparison import report
from graph.agent import Agent, open_agent
from graph.testing import ScriptedModel, calls_tool
from settings import Settings, load_settings


class Step(NamedTuple):
    user: str
    channel: str
    """Each channel is a thread of its own."""
    text: str
    call: AIMessage | None = None
    """What the scripted model does. A real model decides for itself."""


def _prefers(name: str, value: str, quote: str) -> AIMessage:
    return calls_tool("update_user_preference", name=name, value=value, quote=quote)


STORY = {
    "Ana asks about an order": Step(
        "ana", "web", "Where is my order A1001?", calls_tool("query_order_status", order_id="A1001")
    ),
    "The thread holds the current order, so she needs no number": Step(
        "ana", "web", "Has it shipped?", calls_tool("query_order_status")
    ),
    "She states a preference": Step(
        "ana", "web", "I like my things in blue.", _prefers("colour", "blue", "my things in blue")
    ),
    "A new thread, on another channel": Step(
        "ana", "app", "What would you recommend?", calls_tool("recommend_products")
    ),
    "A refund question": Step("ana", "app", "Could I get a refund if it leaks?"),
    "The refund waits for an operator": Step(
        "ana",
        "app",
        "It does leak. Please refund A1001.",
        calls_tool("refund_order", order_id="A1001", reason="It leaks"),
    ),
    "Li asks for Ana's order": Step(
        "li", "web", "帮我查一下订单 A1001。", calls_tool("query_order_status", order_id="A1001")
    ),
    "Then for his own": Step(
        "li", "web", "那 B2001 呢？", calls_tool("query_order_status", order_id="B2001")
    ),
    "He sets a budget": Step(
        "li", "web", "我的预算是 200 元。", _prefers("budget", "200 元", "预算是 200 元")
    ),
    "He comes back on another channel": Step(
        "li", "wechat", "有什么推荐的吗？", calls_tool("recommend_products")
    ),
    "A refund question in Chinese": Step("li", "wechat", "帐篷可以退款吗？"),
    "A new customer": Step(
        "sam", "web", "What do you recommend?", calls_tool("recommend_products")
    ),
}


def _scripted(prompt: list[BaseMessage]) -> AIMessage | str:
    """It makes the step's call and repeats the result, so all that it shows comes from the code."""
    if not isinstance(prompt[-1], HumanMessage):
        return prompt[-1].text
    said = prompt[-1].text  # recalled memories may come before the customer's words
    call = next(step.call for step in STORY.values() if said.endswith(step.text))
    return call or "(A model would answer from what was recalled.)"


async def _play(agent: Agent, step: Step) -> None:
    print(f"  {step.user} on {step.channel}: {step.text}")
    turn = await agent.chat(
        step.text, user_id=step.user, thread_id=step.channel, channel=step.channel
    )
    while turn.interrupts:
        print(f"    {'paused':<10}{turn.interrupts[0]['value']}\n  an operator: yes")
        answer = {turn.interrupts[0]["id"]: "yes"}
        turn = await agent.resume(answer, user_id=step.user, thread_id=step.channel)
    lines = [
        *(("recalled", memory["text"].splitlines()[0]) for memory in turn.recalled),
        ("reply", turn.reply),
        *(("state", f"{name} = {value}") for name, value in turn.fields.items()),
        *((change["action"], change["text"] or change["why"]) for change in turn.remembered),
        *(("warning", warning) for warning in turn.warnings),
    ]
    for label, text in lines:
        print(f"    {label:<10}{text}")


async def demo(settings: Settings) -> None:
    # The story's customers must never land in a real database or index.
    unshared = dict.fromkeys(["store_url", "cache_url", "graph_url"])
    settings = settings.model_copy(
        update={
            **unshared,
            "database_url": SecretStr("memory://"),
            "vector_index": SecretStr("local"),
        }
    )
    model = memory_model = None
    if settings.model:
        print(f"The model is {settings.model}. Memory is kept for this run only.")
    else:
        model, memory_model = ScriptedModel(_scripted), ScriptedModel({"memories": []})
        print("MODEL is not set, so a scripted model picks the tools and repeats their results.")
        print("The tools, the thread state, the store and recall are real.")
    async with open_agent(
        settings, model=model, memory_model=memory_model, profile=PROFILE
    ) as agent:
        for number, (title, step) in enumerate(STORY.items(), 1):
            print(f"\n{number}. {title}")
            await _play(agent, step)
    print("\nNow a long story, told three ways. This calls no real model.", flush=True)
    print(await report(settings))


if __name__ == "__main__":
    try:
        asyncio.run(demo(load_settings()))
    except RecollectError as error:
        sys.exit(str(error))
