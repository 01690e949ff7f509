// RUN: spirvana opt %s --cse | filecheck %s

// CHECK-LABEL: @commutative(
// CHECK-NEXT: %[[SUM:.*]] = arith.addi
// CHECK-NEXT: arith.muli %[[SUM]], %[[SUM]]
func.func @commutative(%a: i32, %b: i32) -> i32 {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.muli %0, %1 : i32
  return %2 : i32
}

// The second load is the first. The third comes after a store, which may have changed the element.
// CHECK-LABEL: @loads(
// CHECK-NEXT: %[[FIRST:.*]] = memref.load
// CHECK-NEXT: memref.store %[[FIRST]]
// CHECK-NEXT: %[[THIRD:.*]] = memref.load
// CHECK-NEXT: return %[[FIRST]], %[[THIRD]]
func.func @loads(%a: memref<f32>, %b: memref<f32>) -> (f32, f32) {
  %first = memref.load %a[] : memref<f32>
  %second = memref.load %a[] : memref<f32>
  memref.store %second, %b[] : memref<f32>
  %third = memref.load %a[] : memref<f32>
  return %first, %third : f32, f32
}
