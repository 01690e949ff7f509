// glslang -V --target-env vulkan1.1 uniform-2-bytes.comp -o u.spv
// spirvana run u.spv --grid 1 --input 1xf16=3 --input 1xf32 --device vulkan
// Right (and sim): out1 = [3].
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 1) in;
layout(binding = 0) uniform U { float16_t r; };
layout(binding = 1) buffer O { float y; };
void main() { y = float(r); }
