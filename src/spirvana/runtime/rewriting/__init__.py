"""Adapts a finished binary to what one call needs, by moving its variables elsewhere."""
