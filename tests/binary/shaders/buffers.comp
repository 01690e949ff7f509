#version 450
// Nested structs, matrices, constants of every kind, workgroup memory and atomics.
layout(local_size_x = 16) in;
layout(constant_id = 3) const int WIDTH = 4;
layout(constant_id = 4) const bool NEGATE = true;
const int TWICE = WIDTH * 2;
struct Pair { ivec2 low; uint high; };
layout(set = 0, binding = 0) buffer Data { uint count; Pair pairs[2]; layout(row_major) mat2 spare; int values[]; } data;
shared int tile[TWICE * 2];
const Pair TABLE[2] = Pair[](Pair(ivec2(1, -2), 3u), Pair(ivec2(-4, 5), 6u));
const mat2 TURN = mat2(0.0, 1.0, -1.0, 0.0);
const float WEIGHTS[3] = float[](0.5, -0.0, 2.0);

void swap(inout Pair a, out Pair b) { b = a; a.low = a.low.yx; }

void main() {
    uint id = gl_LocalInvocationID.x;
    tile[id] = data.values[id] % 50;
    barrier();
    Pair a = TABLE[id & 1u], b = data.pairs[id & 1u];
    int sum = b.low.x & 7;
    swap(a, b);
    precise vec2 turned = TURN * vec2(a.low) * WEIGHTS[id % 3u];
    sum += tile[15u - id] + int(turned.x * 2.0) + b.low.y + int(b.high) + data.values.length();
    data.values[id] = NEGATE ? -sum : max(sum, WIDTH);
    atomicAdd(data.count, id);
}
