"""The generators. Each writes the `gpu.func` for one form of job."""
