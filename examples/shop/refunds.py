"""A refund, which pauses the turn until an operator approves it."""

import asyncio

from langchain_core.tools import ToolException, tool
from langgraph.store.base import BaseStore
from langgraph.types import interrupt

from examples.shop import catalogue
from memory import fold
from nodes.tools import Run

# This stands in for a payment system, to which a real shop gives the order as an idempotency key.
_LEDGER = ("shop", "refunds")
_paying = asyncio.Lock()


@tool
async def refund_order(order_id: str, reason: str, runtime: Run) -> str:
    """Refund one of the customer's orders in full. A member of staff must approve it first."""
    # On resume the tool runs again from here, so nothing before `interrupt` may change anything.
    orders = await catalogue.orders(runtime.context.user_id)
    order = next((order for order in orders if fold(order["id"]) == fold(order_id)), None)
    if order is None:
        raise ToolException("This customer has no such order.")
    ledger = await _unless_refunded(runtime.store, order["id"])

    answer = interrupt(
        {
            "approver": "operator",
            "action": "refund",
            "order": order["id"],
            "product": order["name"],
            "yuan": order["price"],
            "reason": reason,
        }
    )
    if answer is not True and not (isinstance(answer, str) and answer.strip().lower() == "yes"):
        return "The refund was not approved, and no money was sent."

    async with _paying:  # the same order may have been approved in another thread just now
        await _unless_refunded(ledger, order["id"])
        await ledger.aput(_LEDGER, order["id"], {"yuan": order["price"]})
    return f"Refunded {order['price']} yuan for order {order['id']}."


async def _unless_refunded(ledger: BaseStore | None, order_id: str) -> BaseStore:
    if ledger is None:
        raise ToolException("Refunds cannot be recorded, so none can be made.")
    if await ledger.aget(_LEDGER, order_id):
        raise ToolException("This order has already been refunded.")
    return ledger
