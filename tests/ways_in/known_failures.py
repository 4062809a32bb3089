"""The guarantees that do not hold yet. Each must fail, so whoever fixes one deletes its row.

When the table is empty, delete this file, its import in conftest.py, and the short wait in `until`.
"""

import pytest

KNOWN_FAILURES = [  # a test, the ways in through which it fails, and why
    ("two_replicas_at_once", "v1", "Each replica starts a thread of its own"),
    ("stop_ends_the_reply", "v1", "The turn does not listen for Stop"),
    ("private_stays_private", "v1", "A temporary chat is stored"),
]


@pytest.fixture(autouse=True)
def expect_known_failures(request):
    name, _, case = request.node.name.removesuffix("]").partition("[")
    for test, cases, reason in KNOWN_FAILURES:
        if name == f"test_{test}" and case in cases.split(" "):
            failures = (AssertionError, TimeoutError)
            request.applymarker(pytest.mark.xfail(reason=reason, raises=failures, strict=True))
