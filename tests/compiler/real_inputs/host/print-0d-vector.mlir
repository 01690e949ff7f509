// spirvana run print-0d-vector.mlir   (no inputs). Right (mlir-runner): "( 9 )".
func.func @main() {
  %z = arith.constant dense<9.0> : vector<f32>
  vector.print %z : vector<f32>
  return
}
