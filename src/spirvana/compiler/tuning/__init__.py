"""Times the scheduler's options on the user's device, and remembers the winners."""
