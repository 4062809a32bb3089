"""Other systems' exports, one file each. To drop one, delete it and its line in registry.py."""
