"""The passes of this package, by name."""

PASSES = {"linalg-to-gpu": "spirvana.schedule.linalg_to_gpu:run"}
