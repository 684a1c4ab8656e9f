"""Forgetting a phrase or a memory in all that a resource holds, and keeping it forgotten.

What the caller named is erased. What is only found, by words or by a model, is withheld.
"""
