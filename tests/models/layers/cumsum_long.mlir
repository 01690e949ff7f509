module {
  func.func @main(%arg0: tensor<3x1301xi64>) -> tensor<3x1301xi64> {
    %c0_i64 = arith.constant 0 : i64
    %0 = tensor.empty() : tensor<3x1301xi64>
    %1 = linalg.fill ins(%c0_i64 : i64) outs(%0 : tensor<3x1301xi64>) -> tensor<3x1301xi64>
    %2 = tensor.empty() : tensor<3xi64>
    %3 = linalg.fill ins(%c0_i64 : i64) outs(%2 : tensor<3xi64>) -> tensor<3xi64>
    %4:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%arg0 : tensor<3x1301xi64>) outs(%1, %3 : tensor<3x1301xi64>, tensor<3xi64>) {
    ^bb0(%arg1: i64, %arg2: i64):
      %5 = arith.addi %arg1, %arg2 : i64
      tm_tensor.yield %5 : i64
    } -> tensor<3x1301xi64>, tensor<3xi64>
    return %4#0 : tensor<3x1301xi64>
  }
}
