"""The pass `spirv-update-vce`, which starts in `deduce`."""
