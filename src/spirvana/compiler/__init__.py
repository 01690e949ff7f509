"""The recommended pipeline, from a source to a plan, and the public functions around it."""
