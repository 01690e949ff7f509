// glslang -V --target-env vulkan1.3 coopmat-specialized.comp -o c.spv
// spirvana run c.spv --device sim:h100 --grid 1 --specialize 0=16 --input 256xf16=1 --input 256xf32
// Right: every output is 16.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint T = 2;
layout(binding = 0) buffer I { float16_t x[]; };
layout(binding = 1) buffer O { float y[]; };
void main() {
  coopmat<float16_t, gl_ScopeSubgroup, T, T, gl_MatrixUseA> a;
  coopmat<float16_t, gl_ScopeSubgroup, T, T, gl_MatrixUseB> b;
  coopMatLoad(a, x, 0, T, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(b, x, 0, T, gl_CooperativeMatrixLayoutRowMajor);
  coopMatStore(coopMatMulAdd(a, b, coopmat<float, gl_ScopeSubgroup, T, T, gl_MatrixUseAccumulator>(0)), y, 0, T, gl_CooperativeMatrixLayoutRowMajor);
}
