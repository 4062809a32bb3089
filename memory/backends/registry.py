"""DATABASE_URL picks the backend. A new database is one file, and one line here."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib import import_module

from ..errors import BadInput
from ..options import MemorySettings
from .backend import Backend

# Each module has `connect(url, settings)`, and is imported only when chosen.
_DATABASES = {
    "sqlite": ".sqlite",
    "postgres": ".postgres",
    "postgresql": ".postgres",
    "mysql": ".mysql",
    "mariadb": ".mysql",
    "redis": ".redis_checkpoints",
    "rediss": ".redis_checkpoints",
    "memory": ".in_memory",
}
# STORE_URL moves the long-term store elsewhere. These modules' `connect` yields only a store.
_STORES = {
    "redis": ".redis",
    "rediss": ".redis",
}


@asynccontextmanager
async def open_backend(settings: MemorySettings) -> AsyncIterator[Backend]:
    url = f"sqlite:///{settings.data_dir / 'recollect.db'}"
    if settings.database_url:
        url = settings.database_url.get_secret_value()
    async with AsyncExitStack() as stack:
        module, url = _chosen("DATABASE_URL", url, _DATABASES)
        backend = await stack.enter_async_context(
            import_module(module, __package__).connect(url, settings)
        )
        if settings.store_url:
            module, url = _chosen("STORE_URL", settings.store_url.get_secret_value(), _STORES)
            store = await stack.enter_async_context(
                import_module(module, __package__).connect(url, settings)
            )
            backend = replace(backend, store=store, where=f"{store.where} and {backend.where}")
        # LangGraph leaves its queue's task to the garbage collector, which complains of it.
        if queue := getattr(backend.store, "_task", None):
            stack.callback(queue.cancel)
        yield backend


def _chosen(setting: str, url: str, modules: dict[str, str]) -> tuple[str, str]:
    scheme, separator, rest = url.partition("://")
    scheme = scheme.lower().partition("+")[0]  # people paste SQLAlchemy's postgresql+psycopg://
    if not separator or scheme not in modules:
        known = ", ".join(f"{name}://" for name in modules)
        raise BadInput(f"Bad setting {setting}: it should begin with one of {known}")
    return modules[scheme], f"{scheme}://{rest}"
