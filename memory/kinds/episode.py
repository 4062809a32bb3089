from .kind import Kind

EPISODE = Kind("episode", "Something that happened, or will happen, at a particular time.")
