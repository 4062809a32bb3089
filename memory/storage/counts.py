"""Running totals for this process, which an application can publish. No key names a user."""

from collections import Counter

COUNTS = Counter[tuple[str, ...]]()
"""By ("tokens", job, direction), ("write_failures", cause) or ("cache_lookups", result)."""
