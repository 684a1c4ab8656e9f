"""The commands, each under its own name in the module that running.py gives for it."""
