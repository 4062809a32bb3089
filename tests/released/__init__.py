"""What release 0.1.0 (commit 06da71e) promised: its stable interface, and its stored data.

These tests are never edited to pass. If one fails, a program or a database that somebody made
with that release has broken, so mend the product. They use only the stable interface, and allow
for growth: more keys, nodes and events, a later format number, and differently worded prompts.
"""
