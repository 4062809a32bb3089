"""The default profile. Its one tool is optional, so it works with any chat model."""

from graph.profile import Profile
from graph.tools.recall_more import recall_more

PROFILE = Profile(
    persona="You are a helpful assistant with a long memory. "
    "Be brief, and reply in the user's language.",
    tools=(recall_more,),
)
