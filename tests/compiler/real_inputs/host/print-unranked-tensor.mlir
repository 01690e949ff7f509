// spirvana run print-unranked-tensor.mlir   (no inputs)
// Right: prints a rank-1 memref [5, 6].
func.func @main() {
  %t = arith.constant dense<[5.0, 6.0]> : tensor<2xf32>
  %u = tensor.cast %t : tensor<2xf32> to tensor<*xf32>
  call @printMemrefF32(%u) : (tensor<*xf32>) -> ()
  return
}
func.func private @printMemrefF32(tensor<*xf32>)
