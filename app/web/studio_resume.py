"""Who may resume a paused thread through the LangGraph server's own API."""

from typing import Any

from langgraph_sdk import Auth, get_client
from langgraph_sdk.errors import NotFoundError

from errors import BadInput, NotAllowed
from graph.pauses import answers_by_id, check_may_answer, is_for_operator
from memory import label_of


def continues(run: Any) -> bool:
    """Whether a run goes on from where its thread stopped, and brings no new input."""
    return bool(run["kwargs"].get("command")) or run["kwargs"].get("input") is None


async def authorize_continuing(run: Any, user: Any, *, operator: bool) -> str:
    """Returns the label of the user who must own the run's thread."""
    options, tenant = run["kwargs"], user["tenant"]
    command = options.get("command") or {}
    resuming = command.get("resume") is not None
    named = (options.get("context") or {}).get("user_id") if operator and resuming else None
    whose = str(named or user.identity)
    owner = label_of(whose, tenant)
    thread = await _thread(run["thread_id"])
    if thread is None or thread["metadata"].get("owner") != owner:
        if resuming:
            raise Auth.exceptions.HTTPException(404, "This user has no such thread.")
        return owner

    paused = thread["status"] == "interrupted"
    interrupts = [p for task in thread["interrupts"].values() for p in task] if paused else []
    try:
        if not resuming:
            if any(map(is_for_operator, interrupts)):
                raise NotAllowed("This thread is waiting for an operator's approval.")
            return owner
        if command.get("update") or command.get("goto"):
            raise NotAllowed("A command that resumes cannot also have `update` or `goto`.")
        # An answer that names its interrupt cannot be taken for the answer to a later one.
        command["resume"] = answers_by_id(interrupts, command["resume"])
        check_may_answer(
            interrupts, command["resume"], owner=whose == user.identity, operator=operator
        )
    except (BadInput, NotAllowed) as error:
        status = 400 if isinstance(error, BadInput) else 403
        raise Auth.exceptions.HTTPException(status, str(error)) from None
    if whose != user.identity:  # the rest of the turn is the customer's, with their rights alone
        customer = {"identity": whose, "permissions": [], "tenant": tenant, "spaces": []}
        options["config"]["configurable"].update(
            langgraph_auth_user=customer, langgraph_auth_permissions=[]
        )
    return owner


async def _thread(thread_id: object) -> Any:
    try:
        return await get_client().threads.get(str(thread_id)) if thread_id else None
    except NotFoundError:
        return None
