"""Every name that the release let a program import from `memory`."""

import memory

NAMES = """
BadInput BlockingMemory Busy CJK COUNTS Clock Erased Forget HOW_TO_USE Hit HttpUrl Imported Json
KINDS Key Kind MAX_MESSAGE MAX_UPLOAD Memory MemoryEngine MemoryLimits MemorySettings Mentions
Metadata NotAllowed NotFound Origin Outcome PendingMessage Playbooks Proposal Proposals ROOT Recall
RecollectError Report ThinkingFilter Threads Unavailable UserMemory as_data as_memories call_model
call_unseen check_database check_embedder check_extractor check_indexes checked checked_id
checked_spaces checked_timezone clean clean_json clip count_tokens fold in_zone label_of local_time
open_memory redact resolve_id short_id shown stopped_early terms topics_to_forget with_memories
without_thinking words worth_a_call
"""


def test_each_name_can_still_be_imported():
    assert [name for name in NAMES.split() if not hasattr(memory, name)] == []
