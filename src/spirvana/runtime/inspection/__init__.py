"""Tools that watch a program run: timing, and comparison with the simulator."""
