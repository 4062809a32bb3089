from typing_extensions import TypedDict


class CoachState(TypedDict, total=False):
    goal: str
    last_km: float
    season: str
