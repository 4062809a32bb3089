"""The formats that import knows. A row that matches none is read as a plain line."""

from . import chatgpt, claude, langgraph_store, mem0, open_webui
from .format import Format

FORMATS: tuple[Format, ...] = (
    chatgpt,
    claude,
    langgraph_store,
    mem0,
    open_webui,
)
