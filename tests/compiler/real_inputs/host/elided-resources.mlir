// What mlir-opt --mlir-elide-resource-strings-if-larger=4 prints: an empty file-metadata block. spirvana opt elided-resources.mlir
// Expected: parses (and, where a constant needs a resource, "needs the resource ...").
func.func @main() { return }
{-#

#-}
