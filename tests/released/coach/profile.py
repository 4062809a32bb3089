from graph.profile import Profile
from graph.tools.memory import search_memory
from memory.kinds.builtin import KINDS
from tests.released.coach.log_run import log_run
from tests.released.coach.run import RUN
from tests.released.coach.state import CoachState

PROFILE = Profile(
    persona="You are a running coach. Be brief, and work towards the runner's goal.",
    state=CoachState,
    tools=(log_run, search_memory),
    kinds=(*KINDS, RUN),
)
