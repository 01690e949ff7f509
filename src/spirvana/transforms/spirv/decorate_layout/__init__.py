"""The pass `decorate-spirv-composite-type-layout`, which starts in `decorate`."""
