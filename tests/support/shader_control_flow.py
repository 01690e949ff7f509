"""GLSL control flow that is hard to run in lock step."""

HELPERS = """
uint calls = 0;
uint collatz(uint n) { calls++; for (uint steps = 0;; steps++) { if (n <= 1) return steps; n = n % 2 == 0 ? n / 2 : 3 * n + 1; } }
void swap(inout uint x, inout uint y) { if (x < y) return; calls += 16; uint kept = x; x = y; y = kept; }
struct Pair { uint key; uvec2 values[2]; };
Pair make(uint n) { if (n % 3 == 0) return Pair(n, uvec2[](uvec2(1), uvec2(2))); return Pair(7, uvec2[](uvec2(n), uvec2(n, 3))); }
const uint table[5] = uint[](3, 1, 4, 1, 5);
"""
BODIES = {
    "calls": "uint x = collatz(i), y = i % 2 == 0 ? collatz(i + 5) : 9; swap(x, y); r[i] = x * 1000 + y + calls;",
    "early return": "if (i % 3 == 0) return; r[i] = 1; if (i % 3 == 1) return; r[i] = 2;",
    "fall through": """uint x = 0; switch (int(i % 7) - 1) { case -1: x += 1; case 0: x += 10; break;
        case 2: x += 100; default: x += 1000; case 3: case 4: x += 10000; } r[i] = x;""",
    "nested loops": """uint x = 0, last = 0; for (uint j = 0; j < i % 5; j++) { if (j == 1) continue;
        uint k = 0; do { last = j * k + i; if (last % 7 == 0) break; x += last; } while (++k < i % 4); x ^= k; }
        r[i] = x * 100 + last;""",
    "swapping phis": "uint x = 1, y = 2; for (uint j = 0; j < i; j++) { uint z = x; x = y; y = z; } r[i] = x * 10 + y;",
    "private arrays": """uint v[5] = table; v[i % 5] += i; for (uint j = 0; j < i % 4; j++) v[j] *= table[4 - j];
        r[i] = v[i % 3] * 100 + v[(i + 1) % 5];""",
    "structs": "Pair p = make(i); p.values[i % 2][i / 2 % 2] += 5; r[i] = p.key + p.values[0].y * 10 + p.values[1].x * 1000;",
    "ids": "r[i] = gl_NumWorkGroups.x * 10000 + gl_WorkGroupID.x * 100 + gl_LocalInvocationIndex;",
}
