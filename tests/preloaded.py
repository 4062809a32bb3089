"""What a forked process finds already imported. Nothing here may read a setting on import."""

import gc
from contextlib import suppress
from importlib import import_module

MODULES = """graph.agent graph.testing memory.backends.sqlite memory.backends.postgres
    langchain_openai langgraph.store.mysql redis.asyncio pytest rich.progress typer"""

gc.disable()
for name in MODULES.split():
    with suppress(ModuleNotFoundError):  # an extra that is not installed
        import_module(name)
gc.freeze()
gc.enable()
