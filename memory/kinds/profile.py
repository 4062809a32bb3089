from .kind import Kind

PROFILE = Kind(
    "profile",
    "Who the user is, where only one value can be true at a time.",
    fields=("name", "city", "country", "birthday", "occupation", "employer", "language"),
)
