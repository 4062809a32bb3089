"""What mem0's `get_all` returns, from the open-source package or the platform."""

from ...errors import BadInput
from ...storage.head import Json
from .base import Owners


def matches(row: Json) -> bool:
    return "memory" in row


def read(row: Json, owners: Owners) -> Json | None:
    if row.get("replaced_by"):
        return None
    user = row.get("user") or row.get("user_id")
    others = [name for name in ("agent_id", "app_id", "run_id", "session_id") if row.get(name)]
    if others and not (user or owners.user_id):
        raise BadInput(
            f"it has {others[0]!r} but no 'user_id'. "
            f"Say whose it is, with --user NAME or --user-column {others[0]}"
        )
    by_assistant = "assistant" in (row.get("role"), row.get("attributed_to"))
    return {
        **{name: value for name, value in row.items() if name not in others},
        "text": row["memory"],
        "kind": "fact",
        "speaker": "assistant" if by_assistant else row.get("actor_id"),
        "role": None,
        "thread": row.get("run_id") or row.get("session_id"),
        "cues": row.get("categories"),
        "said_at": row.get("created_at"),
    }
