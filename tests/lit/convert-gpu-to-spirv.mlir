// RUN: spirvana opt %s --convert-gpu-to-spirv | filecheck %s

// A kernel becomes a module of its own. A memref is a buffer in a struct, at the binding of its
// position, and a scalar is a push constant. The arithmetic is one op for one.
// CHECK:      spirv.module @__spv__kernels Logical GLSL450
// CHECK-DAG:  built_in("GlobalInvocationId")
// CHECK-DAG:  spirv.GlobalVariable @arg0 bind(0, 0) : !spirv.ptr<!spirv.struct<(!spirv.array<64 x f32, stride=4> [0])>, StorageBuffer>
// CHECK-DAG:  spirv.GlobalVariable @constants : {{.*}} PushConstant>
// CHECK:      spirv.func @reflect()
// CHECK:      %[[LIMIT:.*]] = spirv.Load "PushConstant"
// CHECK:      %[[A:.*]] = spirv.Load "StorageBuffer"
// CHECK-NEXT: %[[IS_LESS:.*]] = spirv.FOrdLessThan %[[A]], %[[LIMIT]]
// CHECK-NEXT: %[[NEGATED:.*]] = spirv.FNegate %[[A]]
// CHECK-NEXT: %[[R:.*]] = spirv.Select %[[IS_LESS]], %[[NEGATED]], %[[A]]
// CHECK:      spirv.Store "StorageBuffer" %{{.*}}, %[[R]]
// CHECK:      spirv.EntryPoint "GLCompute" @reflect
// CHECK-NEXT: spirv.ExecutionMode @reflect "LocalSize", 64, 1, 1
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @reflect(%x: memref<64xf32>, %limit: f32) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %i = gpu.global_id x
      %a = memref.load %x[%i] : memref<64xf32>
      %is_less = arith.cmpf olt, %a, %limit : f32
      %negated = arith.negf %a : f32
      %r = arith.select %is_less, %negated, %a : f32
      memref.store %r, %x[%i] : memref<64xf32>
      gpu.return
    }
  }
}
