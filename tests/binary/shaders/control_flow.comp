#version 450
// Exits from nested constructs: break, continue, return, and a switch that falls through.
layout(local_size_x = 16) in;
layout(set = 0, binding = 0) buffer Data { int values[]; };

int first_divisor(int n) {
    for (int d = 2; d < n; ++d) {
        if (n % d == 0) { if (d > 2) return d; else continue; }
    }
    return 1;
}

void main() {
    uint id = gl_GlobalInvocationID.x;
    int x = values[id] & 63, total = 0, found = -1;
    for (int i = 0; i < 9 && total < 400; i += (x & 1) == 0 ? 1 : 2) {
        switch ((x + i) % 5) {
        case 0: total += 3;
        case 1: total += i; break;
        case 2: if (i > 4) break; total -= 7; continue;
        case 3: case 7: while (true) { if (++total % 4 == 0) { found = total * i; break; } } break;
        default: total *= 2;
        }
        if (total > 90) { if (x > 30) break; total /= 3; }
    }
    do { total += x; x >>= 1; } while (x > 0);
    values[id] = total * 100 + found + first_divisor(values[id] & 31);
}
