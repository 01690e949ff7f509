#version 450
layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 3) out;

void main() {
    for (int i = 0; i < gl_in.length(); ++i) {
        gl_Position = gl_in[i].gl_Position;
        gl_Layer = gl_InvocationID;
        EmitVertex();
    }
    EndPrimitive();
}
