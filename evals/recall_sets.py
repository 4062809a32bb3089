"""The files that recall is measured on. docs/reference/recall.md describes them."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from errors import BadInput, describe

User = dict[str, Any]


def read(path: Path) -> dict[str, list[User]]:
    """The sets in a file, by name. The published LoCoMo file gives two."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith("["):
            samples = json.loads(text)
            sets = {f"LoCoMo {u}": [_locomo(s, u) for s in samples] for u in ("facts", "turns")}
        else:
            sets = {path.stem: [json.loads(line) for line in text.split("\n") if line.strip()]}
        for users in sets.values():
            covers = [m["covers"] for user in users for m in user["memories"] if m["text"]]
            asked = [q for user in users for q in user["questions"] if q["text"] and q["evidence"]]
            if not (covers and asked):
                raise ValueError("it has no memories, or no questions with evidence")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"Cannot read {path} as a recall set. {describe(error)}") from None
    return sets


def _locomo(sample: dict[str, Any], unit: str) -> User:
    def turns(evidence: object) -> list[str]:
        return re.findall(r"D\d+:\d+", str(evidence))

    conversation, memories = sample["conversation"], []
    for thread in filter(re.compile(r"session_\d+").fullmatch, conversation):
        when = conversation[f"{thread}_date_time"]
        said_at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        shared = {"thread": thread, "said_at": said_at.isoformat()}
        if unit == "turns":
            for turn in conversation[thread]:
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                line = {"text": f"{turn['speaker']}: {turn['text']}{image}", "kind": "episode"}
                memories.append(
                    {**line, **shared, "speaker": turn["speaker"], "covers": [turn["dia_id"]]}
                )
        else:
            for speaker, notes in sample["observation"].get(f"{thread}_observation", {}).items():
                for text, *evidence in notes:
                    line = {"text": text, "kind": "fact", "speaker": speaker}
                    memories.append({**line, **shared, "covers": turns(evidence)})
    covered = {turn for memory in memories for turn in memory["covers"]}
    questions = [
        {"text": qa["question"], "evidence": [t for t in turns(qa["evidence"]) if t in covered]}
        for qa in sample["qa"]
        if qa["category"] != 5  # these have no answer in the conversation
    ]
    return {"memories": memories, "questions": questions}


def share_found(question: dict[str, Any], found: Iterable[list[str]]) -> float:
    evidence = set(question["evidence"])
    return len(evidence & {turn for covers in found for turn in covers}) / len(evidence)
