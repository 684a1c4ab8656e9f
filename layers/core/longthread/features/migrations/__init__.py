"""Numbered migrations, which bring data that an earlier release stored to today's format."""
