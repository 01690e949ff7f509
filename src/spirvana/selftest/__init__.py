"""The short test behind `spirvana devices --check`: small programs, each judged by NumPy."""
