"""What memory did for one turn, for the chat's /why and the `explain` command."""

from typing import TYPE_CHECKING, Any

from app.cli.output import one_line, say

if TYPE_CHECKING:
    from memory import UserMemory


async def explain_turn(memory: "UserMemory", thread: str, message: str | None) -> dict[str, Any]:
    ids = [entry.get("id", "") for entry in await memory.threads.transcript(thread)]
    return await memory.explain(thread, message or "".join(ids[-1:]))


def show_explanation(found: dict[str, Any]) -> None:
    def line(item: dict[str, Any]) -> str:
        text = "(forgotten)" if item.get("forgotten") else one_line(item.get("text", ""), 70)
        why = ", ".join(item.get("why", []))
        return f"{item['id']}  {text}{f'  ({why})' if why else ''}".strip()

    if found["prompt"] is None:
        say("No prompt was recorded.")
    titles = {"memories": "In the prompt", "exchanges": "Past exchanges", "left_out": "Left out"}
    for key, items in (found["prompt"] or {}).items():
        if items or key == "memories":
            say("\n    ".join([f"{titles[key]}: {len(items)}", *map(line, items)]))
    say(f"Gate: {found['gate']}\nExtractor: {found['extractor'].replace('_', ' ')}")
    for decision in found["decisions"]:
        rule = f" by the rule {decision['rule']}" if decision["rule"] else ""
        say(f"    {decision['action']}{rule}  {line(decision)}".rstrip())
    for call in found["calls"]:
        say(
            f"Call for {call['job']}: {call['input_tokens']} tokens in, {call['output_tokens']} out"
        )
