#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_debug_printf : require
// Cooperative matrices of a specialized size, the Vulkan memory model and a non-semantic call.
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int ROWS = 16;
layout(set = 0, binding = 0) readonly buffer Input { float16_t halves[]; };
layout(set = 0, binding = 1) coherent buffer Output { uint done; float sums[]; };

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, ROWS, 8, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, 8, 32, gl_MatrixUseB> b;
    coopMatLoad(a, halves, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, halves, 128, 8, gl_CooperativeMatrixLayoutColumnMajor);
    coopmat<float, gl_ScopeSubgroup, ROWS, 32, gl_MatrixUseAccumulator> c = coopmat<float, gl_ScopeSubgroup, ROWS, 32, gl_MatrixUseAccumulator>(1.0);
    coopMatStore(coopMatMulAdd(a, b, c), sums, 0, 32, gl_CooperativeMatrixLayoutRowMajor);
    atomicStore(done, uint(c.length()), gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    debugPrintfEXT("résumé \"%u\"\n", done);
}
