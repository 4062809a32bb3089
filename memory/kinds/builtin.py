"""The kinds of memory that every profile starts with."""

from .kind import Kind

PROFILE = Kind(
    "profile",
    "Who the user is, where only one value can be true at a time.",
    fields=("name", "city", "country", "birthday", "occupation", "employer", "language"),
)
PREFERENCE = Kind("preference", "What the user likes, dislikes, or wants the assistant to do.")
FACT = Kind("fact", "What is true of the user's people, pets, projects, health, habits and things.")
EPISODE = Kind("episode", "Something that happened, or will happen, at a particular time.")
PROCEDURE = Kind("procedure", "A team playbook, loaded by an operator.", from_chat=False)

KINDS = (PROFILE, PREFERENCE, FACT, EPISODE, PROCEDURE)
