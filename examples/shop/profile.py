"""A customer-service agent. Run it with PROFILE=examples.shop."""

from pathlib import Path
from typing import get_args

from typing_extensions import TypedDict

from examples.shop import refunds, returns, tools
from graph.profile import Profile
from memory import KINDS, Kind

INTEREST = Kind(
    "interest",
    "The product that the customer last bought or wanted, in one category.",
    fields=get_args(tools.Category),
)
SHOPPING = Kind(
    "shopping",
    "The colour that the customer wants, or the most that they will spend.",
    fields=get_args(tools.Preference),
)


class ShopState(TypedDict, total=False):
    current_order: str


PROFILE = Profile(
    persona=(
        "You are the customer-service agent of a shop that sells coffee, camping and desk gear. "
        "Be brief and kind, and reply in the customer's language. Take orders, products and prices "
        "from your tools, and never guess them. `current_order` is the order being discussed: "
        "do not ask for its number again."
    ),
    tools=(
        tools.get_user_info,
        tools.query_order_status,
        tools.update_user_preference,
        tools.recommend_products,
        refunds.refund_order,
        returns.transfer_to_returns,
    ),
    agents={"returns": returns.returns_specialist},
    kinds=(*KINDS, INTEREST, SHOPPING),
    state=ShopState,
    playbooks=Path(__file__).with_name("playbooks.yaml"),
)
