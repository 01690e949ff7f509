"""The translations of ONNX's ops, by family. `table` has them all."""
