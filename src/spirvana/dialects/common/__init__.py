"""Syntax, checks and folding that several dialects share."""
