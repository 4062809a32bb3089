"""Other systems' exports, one file each. To drop one, delete its file and its name below."""

from . import chatgpt, claude, langgraph_store, mem0, open_webui
from .base import ChatFormat, MemoryFormat

MEMORY_FORMATS: tuple[MemoryFormat, ...] = (langgraph_store, mem0)
CHAT_FORMATS: tuple[ChatFormat, ...] = (chatgpt, open_webui, claude)
