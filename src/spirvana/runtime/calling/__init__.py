"""Checks a call's arguments, and takes them to the device and back."""
