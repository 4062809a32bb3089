"""Other systems' exports, one file each. To drop one, delete its file and its name below."""

from . import chatgpt, claude, langgraph_store, mem0, open_webui
from .base import Format

FORMATS: tuple[Format, ...] = (chatgpt, claude, langgraph_store, mem0, open_webui)
