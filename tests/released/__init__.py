"""What each release promised: its stable interface, and its stored data.

The files here are for release 0.1.0 (commit 06da71e), and those in second/ for commit ff7f9d4.

These tests are never edited to pass. If one fails, a program or a database that somebody made
with a release has broken, so mend the product. They use only the stable interface, and allow
for growth: more keys, nodes and events, a later format number, and differently worded prompts.
"""
