#version 450
layout(vertices = 3) out;
layout(location = 0) patch out float detail;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    barrier();
    detail = gl_TessLevelOuter[gl_InvocationID] = length(gl_out[0].gl_Position);
}
