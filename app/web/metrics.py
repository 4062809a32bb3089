"""`/metrics`, in Prometheus's format. No label names a user or a tenant."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from app.web.access import Operator
from memory import COUNTS, MemoryEngine

QUEUE_SECONDS = 30.0
"""How long a measure of the queue is used."""

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_COUNTED = {
    "tokens": ("Tokens, as the provider reports them.", ["job_name", "direction"]),
    "write_failures": ("Failures to turn a message into memories.", ["cause"]),
    "cache_lookups": ("Requests for a user's search index.", ["result"]),
}

router = APIRouter()
_process = CollectorRegistry()
ProcessCollector(registry=_process)
TURNS = Counter("recollect_turns", "Runs of the graph.", ["outcome"], registry=_process)
FIRST_TOKEN = Histogram(
    "recollect_first_token_seconds",
    "From a request to the model's first streamed token.",
    buckets=_BUCKETS,
    registry=_process,
)
NODE_TIME = Histogram(
    "recollect_node_seconds", "Time in a node.", ["node"], buckets=_BUCKETS, registry=_process
)


class Metrics:
    def __init__(self) -> None:
        self._measured = -QUEUE_SECONDS
        self._queue: dict[str, float] = {}

    async def measure_queue(self, engine: MemoryEngine) -> None:
        if time.monotonic() - self._measured >= QUEUE_SECONDS:
            self._measured = time.monotonic()
            queue: dict[str, float] = {}
            with suppress(Exception):  # the rest matters most when the database is away
                queue = await asyncio.wait_for(asyncio.shield(engine.measure_queue()), 3)
            self._queue = queue

    def collect(self) -> Iterator[Metric]:
        yield from _process.collect()
        for name, (meaning, labels) in _COUNTED.items():
            family = CounterMetricFamily(f"recollect_{name}", meaning, labels=labels)
            for (counted, *values), count in COUNTS.items():
                if counted == name:
                    family.add_metric(values, count)
            yield family
        for name, value in self._queue.items():
            yield GaugeMetricFamily(f"recollect_queue_{name}", "Across all replicas.", value)


@router.get("/metrics", response_class=Response)
async def read_metrics(access: Operator, request: Request) -> Response:
    if access.identity.tenant:
        raise HTTPException(403, "Metrics cover every tenant, so they need an operator of none.")
    await request.app.state.metrics.measure_queue(access.engine)
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
