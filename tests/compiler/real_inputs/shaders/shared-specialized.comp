// glslang -V shared-specialized.comp -o s.spv
// spirvana run s.spv --device sim:phone --grid 1 --specialize 0=4 --input 1xf32
// Right: [7]: 16 bytes of workgroup memory are used.
#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint N = 8192;
layout(binding = 0) buffer O { float y[]; };
shared float s[N];
void main() { s[N - 1] = 7.0; y[0] = s[N - 1]; }
