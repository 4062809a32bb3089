"""One turn of a conversation, which is what every way in goes through."""
