"""What a failed write costs a queued message: an attempt, unless the cause is an outage."""

from ..errors import Rejected, Unavailable
from ..language.text import clean
from ..storage.head import Writes
from ..storage.user_store import UserStore
from .extractor import Unreadable


class ItsOwnFault(Unavailable):
    """The extractor fails on this message, though it answers others."""


def is_outage(error: Exception) -> bool:
    """Whether any other message would have failed too. A wrong key is an outage."""
    if isinstance(error, Unreadable | Rejected | ItsOwnFault):
        return False
    of_the_database = any(kind.__name__ == "OperationalError" for kind in type(error).__mro__)
    return of_the_database or isinstance(error, Unavailable | OSError)


async def spend_attempt(store: UserStore, id_: str, cause: str, most: int) -> bool:
    """Returns whether that was the message's last."""
    async with store.locked() as held:
        row = await held.one("pending", id_)
        if row is None:
            return False
        attempts: int = row.get("attempts", 0) + 1
        noted = {"attempts": attempts, "error": clean(cause), "failed": attempts >= most}
        await held.write({("pending", id_): row | noted | {"claim": None}})
        return attempts >= most


async def note_outage(store: UserStore, id_: str, cause: str) -> None:
    """On that message, and on those behind it that do not yet say why they wait."""
    async with store.locked() as held:
        rows = await held.all("pending")
        order, writes = list(held.current.queued), Writes()
        behind = set(order[order.index(id_) :] if id_ in order else ())
        for key, row in rows.items():
            if key == id_ or (key in behind and not row.get("error")):
                noted = {"outages": row.get("outages", 0) + 1, "error": clean(cause), "claim": None}
                writes["pending", key] = row | noted
        await held.write(writes)
