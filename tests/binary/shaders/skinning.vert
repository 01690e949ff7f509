#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 0) out Varyings { flat uint joint; noperspective mediump vec2 uv; } result;
layout(set = 0, binding = 0) uniform Scene { mat4 view; layout(row_major) mat4x3 bones[4]; } scene;
out gl_PerVertex { invariant vec4 gl_Position; float gl_ClipDistance[1]; };

void main() {
    vec3 moved = scene.bones[joints.x] * vec4(position, 1.0);
    gl_Position = inverse(scene.view) * vec4(moved, 1.0);
    gl_ClipDistance[0] = moved.z;
    result.joint = joints.y + gl_InstanceIndex;
    result.uv = transpose(outerProduct(moved.xy, moved.yz))[0];
}
