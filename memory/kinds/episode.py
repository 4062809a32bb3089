from .kind import Kind

# Thread digests are episodes too, but are derived at recall: see memory/recall/digest.py.
EPISODE = Kind("episode", "Something that happened, or will happen, at a particular time.")
