"""The ops. Those that MLIR has are declared by family; the grammar supplies all others."""
