"""Read the documents that are attached to a message. Their text is never the user's own words."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import HumanMessage

from ..language.text import clean

MAX_ATTACHED = 50_000
"""How many characters of one message's documents are kept."""

_DOCUMENT_BLOCKS = ("text-plain", "file", "input_file", "document")
_TEXT_FILES = ("text/", "application/json", "application/xml")


def document_text(block: Any) -> str | None:
    """Return a text document's name and text, from a block in LangChain's or a provider's format.

    Returns "" for a document that cannot be read, such as a PDF, and None for any other block.
    """
    if not isinstance(block, Mapping) or block.get("type") not in _DOCUMENT_BLOCKS:
        return None
    try:
        standard: Mapping[str, Any] = HumanMessage([dict(block)]).content_blocks[0]
        fields = {**standard.get("extras", {}), **standard}
        text = fields.get("text") or ""
        if not text and fields.get("mime_type", "").startswith(_TEXT_FILES):
            text = b64decode(fields.get("base64", "")).decode("utf-8-sig")
        name = fields.get("title") or fields.get("filename")
        return clean(f"[{name}]\n{text}" if name else text) if text.strip() else ""
    except (ValueError, TypeError, AttributeError, LookupError):  # a malformed block
        return ""


def read_attachments(content: str | Sequence[Any]) -> tuple[str, str]:
    """Return the text of a message's documents, and a warning if some of it cannot be kept."""
    documents = [] if isinstance(content, str) else list(map(document_text, content))
    text, warning = "\n\n".join(filter(None, documents)), ""
    if "" in documents:
        warning = "An attached file is not remembered, because it is not UTF-8 text."
    elif len(text) > MAX_ATTACHED:
        warning = f"Only the first {MAX_ATTACHED:,} characters of the attachments are remembered."
    return text[:MAX_ATTACHED], warning
