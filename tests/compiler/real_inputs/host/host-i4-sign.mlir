// spirvana run host-i4-sign.mlir   (no inputs)
// Right (mlir-runner): -3, -3, 1, -3.
func.func @main() {
  %v = arith.constant dense<[-3, 2]> : vector<2xi4>
  %m = vector.reduction <minsi>, %v : vector<2xi4> into i4
  vector.print %m : i4
  %w = arith.extsi %m : i4 to i32
  vector.print %w : i32
  %z = arith.constant 0 : i4
  %neg = arith.cmpi slt, %m, %z : i4
  vector.print %neg : i1
  %f = arith.sitofp %m : i4 to f32
  vector.print %f : f32
  return
}
