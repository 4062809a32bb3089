"""One set of guarantees, checked through every way in. A new way in adds a driver to drivers.py.

The tests make public calls only, and inject their faults at the model or the store.
"""
