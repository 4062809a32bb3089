"""Team playbooks: loaded by an operator from YAML, recalled for every user, written by no chat."""

import asyncio
from collections import Counter

import yaml
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ..errors import BadInput
from ..language.json_limits import MAX_NESTING
from ..language.text import clean
from ..recall.search import Searcher
from ..record import Event, Memory
from ..storage.scope import key_of
from ..storage.user_store import UserStore
from ..writing.checks import check_text
from ..writing.commit import drafting

_MAX_ALIASED = 1_000_000  # characters that aliases may repeat


class _Playbook(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=200)
    when: str = ""
    steps: list[str] = Field(min_length=1)
    phrases: list[str] = []

    def text(self) -> str:
        steps = (f"{number}. {step}" for number, step in enumerate(self.steps, 1))
        phrases = (f"Phrase: {phrase}" for phrase in self.phrases)
        return "\n".join([f"{self.name}: {self.when}".removesuffix(": "), *steps, *phrases])


class Playbooks:
    def __init__(self, searcher: Searcher, store: UserStore) -> None:
        self._searcher, self._store = searcher, store

    async def load(self, document: str | bytes) -> list[Memory]:
        """Add the playbooks of a YAML list. One with the same name is overwritten."""
        now, loaded = self._searcher.clock(), []
        for playbook in await asyncio.to_thread(_parse, document):
            name = clean(playbook.name)
            loaded.append(
                Memory(
                    id=key_of("playbook", name),
                    text=check_text(playbook.text()),
                    kind="procedure",
                    field=name,
                    source="manual",
                    said_at=now,
                    stored_at=now,
                    events=(Event(now, "added", "manual"),),
                )
            )
        vectors = await self._searcher.vectors([memory.text for memory in loaded], wait=True)
        async with drafting(self._searcher, self._store, vectors=vectors) as draft:
            return [draft.put(memory) for memory in loaded]

    async def remove(self, id_: str) -> None:
        async with drafting(self._searcher, self._store) as draft:
            draft.forget(id_)

    async def all(self) -> list[Memory]:
        index = await self._searcher.index(self._store)
        return sorted(index.memories.values(), key=lambda memory: memory.text)


def _parse(document: str | bytes) -> list[_Playbook]:
    try:
        _check_limits(document)
        # BaseLoader reads every scalar as text, so a phrase such as "No" stays a phrase.
        value = yaml.load(document, yaml.BaseLoader)
        playbooks = TypeAdapter(list[_Playbook]).validate_python(value)
    except yaml.reader.ReaderError:
        raise BadInput("The playbooks are not UTF-8 text. Save them again as UTF-8.") from None
    except yaml.YAMLError as error:
        raise BadInput(
            f"The playbooks are not valid YAML: {' '.join(str(error).split())}"
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in fault["loc"])
        if not place:
            raise BadInput("Playbooks are a YAML list, each with a name and steps.") from None
        hint = (
            ' Put quotes round text that holds ": ".'
            if isinstance(fault["input"], dict) and fault["type"] == "string_type"
            else ""
        )
        raise BadInput(f"Playbook {place}: {fault['msg']}.{hint}") from None
    names = Counter(playbook.name for playbook in playbooks)
    if twice := next((name for name in names if names[name] > 1), None):
        raise BadInput(f"Two playbooks are named {twice!r}.")
    return playbooks


def _check_limits(document: str | bytes) -> None:
    """Refuse deep nesting, and aliases that would expand a small document into a huge one."""
    size = aliased = 0
    anchors: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(document, yaml.BaseLoader):
        size += 1
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value)
            size += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
            aliased += anchors.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            anchors[anchor] = size - size_before
        if len(opened) > MAX_NESTING:
            raise BadInput(f"The playbooks are nested too deeply: the limit is {MAX_NESTING}.")
        if aliased > _MAX_ALIASED:
            raise BadInput(f"Aliases repeat more than the limit of {_MAX_ALIASED:,} characters.")
