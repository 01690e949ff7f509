"""Attention as one kernel, whose scores never reach the device's memory."""
