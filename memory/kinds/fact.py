from .kind import Kind

FACT = Kind("fact", "What is true of the user's people, pets, projects, health, habits and things.")
