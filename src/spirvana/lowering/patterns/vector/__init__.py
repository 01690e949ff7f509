"""The conversion patterns of the `vector` dialect."""
