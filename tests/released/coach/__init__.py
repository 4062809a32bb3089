"""The running coach of the release's fork guide. Only its files' imports of each other differ."""
