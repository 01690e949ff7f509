// RUN: spirvana opt %s --reconcile-unrealized-casts | filecheck %s

// CHECK-LABEL: @round_trip(
// CHECK-NEXT: return %arg0
func.func @round_trip(%x: index) -> index {
  %0 = builtin.unrealized_conversion_cast %x : index to i32
  %1 = builtin.unrealized_conversion_cast %0 : i32 to ui32
  %2 = builtin.unrealized_conversion_cast %1 : ui32 to index
  return %2 : index
}

// CHECK-LABEL: @one_way(
// CHECK-NEXT: unrealized_conversion_cast %arg0 : index to i32
func.func @one_way(%x: index) -> i32 {
  %0 = builtin.unrealized_conversion_cast %x : index to i32
  return %0 : i32
}
