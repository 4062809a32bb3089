"""The graph on Aegra, an open-source server for LangGraph's API. aegra.json points here."""
