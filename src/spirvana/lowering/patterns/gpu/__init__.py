"""The conversion patterns of the `gpu` dialect."""
