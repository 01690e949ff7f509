"""Runs a plan on a device: Vulkan, or the checking simulator."""
