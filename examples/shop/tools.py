"""The shop's tools. Each learns who the customer is from `runtime`, never from the model."""

import json
import logging
import re
from typing import Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.types import Command

from errors import describe
from examples.shop import catalogue
from examples.shop.catalogue import Row
from graph.tools.memory import propose
from memory import CJK, Proposal, Proposals, fold
from nodes.tools import Run
from nodes.window import turns

Category = Literal["coffee", "camping", "desk"]
Preference = Literal["colour", "budget"]

log = logging.getLogger("recollect.shop")


@tool
async def get_user_info(runtime: Run) -> Row:
    """The customer's account, orders and saved shopping preferences."""
    user_id, zh = runtime.context.user_id, _suffix(runtime)
    return {
        "account": await catalogue.customer(user_id) or "none: a new customer",
        "channel": runtime.context.channel,
        "orders": {order["id"]: order[f"name{zh}"] for order in await catalogue.orders(user_id)},
        "preferences": await _remembered(runtime, "shopping"),
    }


@tool
async def query_order_status(runtime: Run, order_id: str | None = None) -> Command[Any]:
    """Look up one of the customer's orders. Leave out `order_id` for the order being discussed."""
    if not (wanted := order_id or runtime.state.get("current_order")):
        raise ToolException("No order is being discussed. Ask which, or call get_user_info.")
    orders = await catalogue.orders(runtime.context.user_id)
    order = next((order for order in orders if fold(order["id"]) == fold(wanted)), None)
    if order is None:  # the same answer whether it is someone else's, or nobody's
        raise ToolException("This customer has no such order.")
    zh = _suffix(runtime)
    found = {
        "order": order["id"],
        "product": order[f"name{zh}"],
        "status": order[f"status{zh}"],
        "tracking": order["tracking"],
    }
    try:
        await _note_lookup(runtime, found, order["category"])
    except Exception as error:  # the customer still gets their answer
        log.warning("An order lookup was not remembered. %s", describe(error))
    result = ToolMessage(json.dumps(found, ensure_ascii=False), tool_call_id=runtime.tool_call_id)
    return Command(update={"current_order": order["id"], "messages": [result]})


@tool
async def update_user_preference(name: Preference, value: str, quote: str, runtime: Run) -> str:
    """Save the colour that the customer wants, or their budget in yuan.

    `value` is in the customer's words. `quote` is their exact words, from their latest message.
    """
    proposal = Proposal(text=f"{name}: {value}", quote=quote, kind="shopping", field=name)
    return await propose(runtime, Proposals(memories=[proposal]))  # a model chose these words


@tool
async def recommend_products(runtime: Run, category: Category | None = None) -> Row:
    """Up to three products for this customer. Give `category` only if they ask for one."""
    interests, wants = (
        await _remembered(runtime, "interest"),
        await _remembered(runtime, "shopping"),
    )
    owned = {order["product"] for order in await catalogue.orders(runtime.context.user_id)}
    amounts = re.findall(r"\d+(?:\.\d+)?", wants.get("budget", "").replace(",", ""))
    budget, colour = max(map(float, amounts), default=float("inf")), wants.get("colour", "").lower()
    products = [
        product
        for product in await catalogue.products()
        if product["id"] not in owned
        and product["price"] <= budget
        and category in {None, product["category"]}
    ]
    products.sort(  # a stable sort, so the best sellers win ties
        key=lambda p: (
            p["category"] in interests,
            p["colour"] in colour or p["colour_zh"] in colour,
        ),
        reverse=True,
    )
    zh = _suffix(runtime)
    chosen = [
        {
            "name": product[f"name{zh}"],
            "colour": product[f"colour{zh}"],
            "yuan": product["price"],
            "because": interests.get(product["category"], "热销" if zh else "popular"),
        }
        for product in products[:3]
    ]
    return {"products": chosen, "preferences": wants}


async def _note_lookup(runtime: Run, found: Row, category: str) -> None:
    """These are the shop's own words, so they are stored directly, with the tool as source."""
    event, interest = (
        ("通过 {channel} 查询了订单 {order}（{product}），当时{status}。", "买了{product}。")
        if _suffix(runtime)
        else (
            "Asked on {channel} about order {order} ({product}), then {status}.",
            "Bought the {product}.",
        )
    )
    memory, facts = runtime.context.memory, {**found, "channel": runtime.context.channel}
    # Pinned, to be in every prompt. There is one for each category, so they cannot pile up.
    await memory.add(interest.format(**facts), kind="interest", field=category, pinned=True)
    # The caller names the channel, so this one is checked for doubtful claims.
    await memory.add(event.format(**facts), kind="episode", routine=True, review=True)


async def _remembered(runtime: Run, kind: str) -> dict[str, str]:
    return {m.field: m.text for m in await runtime.context.memory.list(kind=kind) if m.field}


def _suffix(runtime: Run) -> str:
    """Of the columns to read: the Chinese ones, if the customer has just written in Chinese."""
    return "_zh" if re.search(f"[{CJK}]", turns(runtime.state["messages"])[-1][0].text) else ""
