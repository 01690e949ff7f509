"""The conversion patterns, with a module or a folder for each source dialect."""
