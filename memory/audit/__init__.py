"""Answers for an operator: why a turn went as it did, who touched what, and what it cost."""
