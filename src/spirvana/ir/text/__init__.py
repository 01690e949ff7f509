"""MLIR's text: the parser, the printer, and the templates that drive both."""
