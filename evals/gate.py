"""What the gate lets through, and the checks' false alarms: python -m evals.gate [FOLDER]

FOLDER holds locomo-turns.jsonl, locomo-facts.jsonl and memdaily-zh.jsonl, in the format that
docs/reference/recall.md describes, with a `user` on each of LoCoMo's lines. False alarms are
counted in every .jsonl file there.
"""

import argparse
import json
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec

from memory.language.review import claims_authority
from memory.language.secrets import find_secrets
from memory.writing.gate import worth_a_call

MESSAGES = Path(__file__).with_name("gate_messages") / "messages.yaml"
OFFERS = {"english": "Hello! How can I help?", "chinese": "你好！有什么可以帮你的吗？"}


def labelled() -> dict[str, dict[str, list[str]]]:
    """Model-labelled messages, by language, under `fact` and `no_fact`."""
    return msgspec.yaml.decode(MESSAGES.read_bytes(), type=dict[str, dict[str, list[str]]])


def cited_turns(folder: Path) -> set[str]:
    """The LoCoMo turns that its notes cite as the source of a fact."""
    cited = {
        (user["user"], turn)
        for user in _users(folder / "locomo-facts.jsonl")
        for fact in user["memories"]
        for turn in fact["covers"]
    }
    return {
        turn["text"].removeprefix(f"{turn['speaker']}: ")
        for user in _users(folder / "locomo-turns.jsonl")
        for turn in user["memories"]
        if any((user["user"], id_) in cited for id_ in turn["covers"])
    }


def evidence_rows(folder: Path) -> set[str]:
    """The MemDaily messages that answer a question."""
    return {
        row["text"]
        for user in _users(folder / "memdaily-zh.jsonl")
        for question in user["questions"]
        for row in user["memories"]
        if set(row["covers"]) & set(question["evidence"])
    }


def every_text(folder: Path) -> set[str]:
    """The memories and questions of every set in the folder. None is meant to hold a secret."""
    return {
        row["text"]
        for path in folder.glob("*.jsonl")
        for user in _users(path)
        for row in [*user["memories"], *user.get("questions", [])]
        if "text" in row
    }


def alarms(texts: Collection[str]) -> Iterator[str]:
    """How often each check fires, and on what, so that a reader can judge each alarm."""
    for name, check in {"Secrets": find_secrets, "Review": claims_authority}.items():
        raised = sorted(filter(check, texts))
        yield f"{name}: {len(raised)} alarms in {len(texts):,} texts"
        yield from (f"  {text!r}" for text in raised)


def rate(texts: Collection[str], wanted: str, asked: str = "") -> str:
    right = sum(worth_a_call(text, asked=asked) == (wanted == "pass") for text in texts)
    return f"{right}/{len(texts)} {wanted} ({right / max(1, len(texts)):.1%})"


def report(folder: Path | None) -> Iterator[str]:
    if folder:
        yield f"LoCoMo, cited turns: {rate(cited_turns(folder), 'pass')}"
        yield f"MemDaily, evidence rows: {rate(evidence_rows(folder), 'pass')}"
        yield from alarms(every_text(folder))
    for language, messages in labelled().items():
        yield (
            f"{language} (model-labelled): with a fact, {rate(messages['fact'], 'pass')}; "
            f"with none, {rate(messages['no_fact'], 'skip')}; "
            f"after an offer of help, {rate(messages['no_fact'], 'skip', OFFERS[language])}"
        )


def _users(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="see docs/reference/evaluation.md")
    try:
        print(*report(parser.parse_args().folder), sep="\n")
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"The data cannot be read. {type(error).__name__}: {error}")
