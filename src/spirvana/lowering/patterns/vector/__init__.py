"""The conversion patterns of the `vector` dialect, for any length and rank."""
