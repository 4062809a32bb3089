from .kind import Kind

PREFERENCE = Kind("preference", "What the user likes, dislikes, or wants the assistant to do.")
