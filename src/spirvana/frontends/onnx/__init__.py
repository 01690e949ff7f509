"""The ONNX front end. `importer` is the way in, and `ops` has a translation for each op."""
