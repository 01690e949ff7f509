// RUN: spirvana opt %s --symbol-dce | filecheck %s

// What only a dead function calls is dead too.
// CHECK-NOT: @dead
// CHECK: func.func private @live
// CHECK-NEXT: func.func @main
func.func private @dead_callee()
func.func private @dead_caller() {
  call @dead_callee() : () -> ()
  return
}
func.func private @live()
func.func @main() {
  call @live() : () -> ()
  return
}
