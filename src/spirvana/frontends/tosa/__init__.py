"""TOSA to `linalg`. `legalize` is the pass, and the other modules hold patterns."""
