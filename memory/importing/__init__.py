"""Reads exports and uploads into memory. It is loaded on first use, and a fork may delete it."""
