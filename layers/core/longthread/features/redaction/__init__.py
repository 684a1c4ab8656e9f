"""Masking secrets in all that is derived, and more on the way in for the agents that ask for it."""
