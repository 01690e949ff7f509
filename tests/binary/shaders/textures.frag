#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(early_fragment_tests) in;
layout(set = 0, binding = 0) uniform texture2D textures[];
layout(set = 0, binding = 1) uniform sampler linear;
layout(set = 0, binding = 2) uniform sampler2DShadow shadow;
layout(set = 0, binding = 3, r32ui) uniform uimage2D counts;
layout(input_attachment_index = 0, set = 0, binding = 4) uniform subpassInput behind;
layout(location = 0) centroid in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0, index = 0) out vec4 color;

void main() {
    color = textureGradOffset(sampler2D(textures[nonuniformEXT(material)], linear), uv, dFdx(uv), dFdy(uv), ivec2(1, -1));
    if (color.a < 0.5) discard;
    color += textureGather(shadow, uv, 0.25) * subpassLoad(behind);
    float whole;
    color.r = modf(color.g, whole) + whole;
    imageAtomicAdd(counts, ivec2(gl_FragCoord.xy) % imageSize(counts), 1u);
}
