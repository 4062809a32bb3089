"""The shop's own data. A real shop puts calls to its order system behind these three functions."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

Row = dict[str, Any]


async def customer(user_id: str) -> Row | None:
    rows = await _select("SELECT name, tier FROM customers WHERE id = ?", user_id)
    return rows[0] if rows else None


async def orders(user_id: str) -> list[Row]:
    """The only way to an order, so no tool can reach another customer's."""
    return await _select(
        "SELECT orders.id, product, name, name_zh, category, price, status, status_zh, tracking"
        " FROM orders JOIN products ON products.id = product WHERE customer = ? ORDER BY orders.id",
        user_id,
    )


async def products() -> list[Row]:
    """The best sellers first."""
    return await _select("SELECT * FROM products ORDER BY sold DESC")


async def _select(query: str, *values: str) -> list[Row]:
    def run() -> list[Row]:
        # The data is tiny and never written, so it needs no file of its own.
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(Path(__file__).with_name("shop.sql").read_text("utf-8"))
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]

    return await asyncio.to_thread(run)  # sqlite3 blocks, which would stall every other user
