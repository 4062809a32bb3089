"""What a kind of memory is. The extraction schema and prompt are derived from these."""

from dataclasses import dataclass
from typing import Any

from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel

from ..errors import BadInput


@dataclass(frozen=True)
class Kind:
    name: str
    description: str
    """Tells the extractor what belongs here."""
    fields: tuple[str, ...] = ()
    """If given, each memory names a field, which holds one current value. These are suggestions."""
    from_chat: bool = True
    """Whether a conversation may write it."""
    schema: type[BaseModel] | None = None
    """Makes it a typed kind: each memory carries `data`, which this model validates."""
    key: str | None = None
    """The field of `schema` that identifies a record. A new one with that value replaces it."""

    def __post_init__(self) -> None:
        if self.schema is not None:
            if not (isinstance(self.schema, type) and issubclass(self.schema, BaseModel)):
                raise BadInput(f"The schema of the kind {self.name!r} must be a Pydantic model.")
            if self.fields:
                raise BadInput(f"The kind {self.name!r} has a schema, so give `key`, not `fields`.")
        if self.key and not (self.schema and self.key in self.schema.model_fields):
            raise BadInput(f"The key of the kind {self.name!r} must be a field of its schema.")

    def json_schema(self) -> dict[str, Any] | None:
        """The JSON Schema of `data`, with references inlined so that it fits inside another."""
        if self.schema is None:
            return None
        inlined = dereference_refs(self.schema.model_json_schema(by_alias=False))
        inlined.pop("$defs", None)
        return inlined
