"""The guarantees that do not hold yet. Each must fail, so whoever fixes one deletes its row.

When the table is empty, delete this file, its import in conftest.py, and the short wait in `until`.
"""

import pytest

KNOWN_FAILURES = [  # a test, the ways in through which it fails, and why
    ("two_replicas_at_once", "chat remember stateless", "Only a lock in the process orders them"),
    ("two_replicas_at_once", "v1", "Each replica starts a thread of its own"),
    ("one_message_id_in_two_threads", "", "A message in progress is known by its id alone"),
    ("the_one_model_recovers", "chat graph http v1", "Nothing takes up a turn that had no reply"),
    ("the_process_restarts_with_a_queue", "chat remember", "The backlog is kept in the process"),
    ("a_message_whose_reply_failed_is_listed_while_it_waits", "http", "It has met no failure yet"),
    ("the_nodes_in_a_plain_sequence_keep_a_message_through_an_outage", "", "It is dequeued unread"),
    ("an_erasure_holds", "middleware-reply stateless-reply", "The history is logged again"),
    ("a_threads_deletion_holds", "middleware-reply stateless-reply", "The history is logged again"),
    ("a_threads_deletion_holds", "graph-reply", "`respond` logs the thread's state again"),
    ("what_was_forgotten_can_be_said_again", "", "The text is taken for a resend"),
    ("the_old_reply_stays_until_there_is_a_new_one", "chat http v1", "It is cut before the call"),
    ("stop_ends_the_reply", "v1", "The turn does not listen for Stop"),
    ("use_is_counted", "remember middleware stateless mcp", "Only the graph records use"),
    ("private_stays_private", "v1", "A temporary chat is stored"),
    ("private_stays_private_when_it_cannot_be_logged", "middleware", "The next turn logs it"),
    ("another_user_in_the_thread_is_not_the_speaker", "middleware", "All the history is theirs"),
]


@pytest.fixture(autouse=True)
def expect_known_failures(request):
    name, _, case = request.node.name.removesuffix("]").partition("[")
    for test, cases, reason in KNOWN_FAILURES:
        if name == f"test_{test}" and case in cases.split(" "):
            failures = (AssertionError, TimeoutError)
            request.applymarker(pytest.mark.xfail(reason=reason, raises=failures, strict=True))
