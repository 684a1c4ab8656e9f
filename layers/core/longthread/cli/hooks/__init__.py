"""Memory for coding agents, through the commands that each runs as a chat goes on.

A hook runs on every turn, so nothing here imports click, httpx or pydantic.
"""
