"""The back end of `torch.compile`: it imports each graph, compiles it and calls it."""
