// RUN: spirvana opt %s --check-loop-limit | filecheck %s

module attributes {
  gpu.container_module,
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<>>,
  spirvana.limits = {max_loop_steps = 65535 : i64}
} {
  gpu.module @kernels {
    // Nothing bounds this loop, so the kernel ends with a short one that must take all its steps.
    // CHECK-LABEL: @unbounded(
    // CHECK: memref.store
    // CHECK: %[[TAKEN:.*]] = scf.for %{{.*}} to %[[STEPS:.*]] step
    // CHECK: %[[WHOLE:.*]] = arith.cmpi eq, %[[TAKEN]], %[[STEPS]]
    // CHECK-NEXT: cf.assert %[[WHOLE]], "{{.*}} after 65535 steps
    gpu.func @unbounded(%out: memref<?xf32>, %x: f32, %n: index) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      scf.for %i = %zero to %n step %one {
        memref.store %x, %out[%i] : memref<?xf32>
      }
      gpu.return
    }

    // CHECK-LABEL: @short(
    // CHECK-NOT: cf.assert
    gpu.func @short(%out: memref<?xf32>, %x: f32) kernel {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %eight = arith.constant 8 : index
      scf.for %i = %zero to %eight step %one {
        memref.store %x, %out[%i] : memref<?xf32>
      }
      gpu.return
    }
  }
}
