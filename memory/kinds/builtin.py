from .episode import EPISODE
from .fact import FACT
from .preference import PREFERENCE
from .procedure import PROCEDURE
from .profile import PROFILE

KINDS = (PROFILE, PREFERENCE, FACT, EPISODE, PROCEDURE)
