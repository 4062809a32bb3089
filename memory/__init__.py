"""The memory engine. `__all__` lists its stable interface.

The other names here are helpers that the template's own code shares with the engine.
"""

from .adapters.blocking import BlockingMemory
from .admin.diagnosis import check_database, check_embedder, check_extractor, check_indexes
from .admin.imports import MAX_UPLOAD, Imported
from .admin.mentions import Mentions
from .admin.playbooks import Playbooks
from .admin.tidy import Report
from .engine import MemoryEngine, open_memory
from .errors import BadInput, Busy, Erased, NotAllowed, NotFound, RecollectError, Unavailable
from .kinds.builtin import KINDS
from .kinds.kind import Kind
from .language.forgetting import topics_to_forget
from .language.json_limits import check_json_limits
from .language.secrets import redact
from .language.sentences import only_states
from .language.terms import STOP_CHARACTERS, normalise, terms
from .language.text import (
    CJK,
    GAP,
    MAX_MESSAGE,
    checked,
    checked_id,
    clean,
    clean_json,
    clip,
    count_tokens,
    fold,
    same_text,
    words,
)
from .language.thinking import ThinkingFilter, without_thinking
from .options import HttpUrl, Key, MemoryLimits, MemorySettings
from .proposals import Forget, Proposal, Proposals
from .recall.hit import Hit
from .recall.lines import as_data, as_memories, resolve_id, short_id, shown
from .recall.prompt_block import HOW_TO_USE, Recall, with_memories
from .record import Memory, Metadata
from .storage.audit import ACTOR, acting_as
from .storage.counts import COUNTS
from .storage.head import Json
from .storage.pending import PendingMessage
from .storage.reader import ROOT
from .storage.rows import Pause
from .storage.scope import checked_spaces, label_of
from .storage.threads import Threads
from .system import Clock, checked_timezone, in_zone, local_time
from .turn.attachments import document_text, read_attachments
from .turn.memory_turn import MemoryTurn
from .turn.messages import Message, text_of
from .turn.origin import Origin
from .turn.record import TurnState, record_in
from .user import UserMemory
from .writing.gate import worth_a_call
from .writing.model_call import call_model, call_unseen, stopped_early
from .writing.prompt_cache import cache_options, is_claude, system_message, with_cache_marks
from .writing.queue import Outcome
from .writing.signed_thinking import record_prompt, without_stale_thinking

__version__ = "0.3.0"

__all__ = [
    "KINDS",
    "BadInput",
    "BlockingMemory",
    "Busy",
    "Clock",
    "Erased",
    "Forget",
    "Hit",
    "Imported",
    "Kind",
    "Memory",
    "MemoryEngine",
    "MemoryLimits",
    "MemorySettings",
    "MemoryTurn",
    "Metadata",
    "NotAllowed",
    "NotFound",
    "Outcome",
    "Playbooks",
    "Proposal",
    "Proposals",
    "Recall",
    "RecollectError",
    "Report",
    "Threads",
    "TurnState",
    "Unavailable",
    "UserMemory",
    "acting_as",
    "as_data",
    "open_memory",
    "record_in",
    "with_memories",
]
