#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Subgroup operations, and narrow and wide numbers.
layout(local_size_x = 16) in;
layout(set = 0, binding = 0) buffer Data { int values[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    int64_t wide = int64_t(values[id]) * -5000000000l;
    int16_t narrow = int16_t(values[id]) * -3s;
    uint carry, sum = uaddCarry(uint(wide), 0xF0000000u, carry);
    int votes = int(subgroupBallotBitCount(subgroupBallot(narrow > 0s)));
    values[id] = subgroupInclusiveAdd(int(narrow)) + int(wide >> 33) + int(sum + carry) + votes;
}
