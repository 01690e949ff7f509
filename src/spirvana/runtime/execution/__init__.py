"""Turns the steps of a plan into commands for a backend."""
