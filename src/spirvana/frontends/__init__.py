"""Importers that build `linalg` and `tensor` IR from other frameworks' models."""
