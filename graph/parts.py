"""What a process's nodes are bound to. Assembling it opens no connection."""

from dataclasses import dataclass
from functools import cached_property

from langchain_core.language_models import BaseChatModel

from graph.models import chat_model
from graph.profile import Profile, load_profile
from memory.system import Clock, MemorySystem, local_time, memory_system
from memory.writing.extractor import Extractor
from nodes.should_remember import extractor_for
from settings import Settings


@dataclass(frozen=True)
class Parts:
    profile: Profile
    system: MemorySystem
    model: BaseChatModel | None = None
    memory_model: BaseChatModel | None = None

    @cached_property
    def extractor(self) -> Extractor:
        return extractor_for(self.memory_model, self.system)


def assemble(
    settings: Settings,
    *,
    model: BaseChatModel | None = None,
    memory_model: BaseChatModel | None = None,
    profile: Profile | None = None,
    clock: Clock = local_time,
) -> Parts:
    """Whatever is not given comes from the settings."""
    profile = profile or load_profile(settings.profile)
    model = model or chat_model(settings.model, settings)
    memory_model = memory_model or chat_model(settings.memory_model, settings) or model
    return Parts(profile, memory_system(settings, profile.kinds, clock), model, memory_model)
