"""The graph of lazy tensors, and the fusion that turns it into one job for each kernel."""
