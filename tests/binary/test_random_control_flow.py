"""Random nests of loops, switches and exits, as glslang and spirv-opt leave them."""

import random

from support.binaries import differences, optimized, through_text
from support.oracles import glslang, spirv_val


def statement(rng, depth, exits):
    def block(inner_exits=exits):
        return " ".join(statement(rng, depth - 1, inner_exits) for _ in range(rng.randint(1, 3)))

    a, b = rng.choice("xyz"), rng.choice("xyz")
    test = f"{a} > data[{b} & 7]"
    if depth == 0:
        return rng.choice(
            [f"{a} += data[{b} & 7];", f"{a} = {b} * 3;", *exits[:: rng.choice([1, 9])]]
        )
    in_loop = ["break;", "continue;", "return;"]
    match rng.randrange(8):
        case 0:
            return f"if ({test}) {{ {block()} }}"
        case 1:
            return f"if ({test} && {b} < data[0]) {{ {block()} }} else {{ {block()} }}"
        case 2:
            return f"for (; {test}; {b} += {a} > 0 ? data[1] : data[2]) {{ {block(in_loop)} }}"
        case 3:
            return f"do {{ {block(in_loop)} }} while ({test});"
        case 4:
            return f"while (true) {{ {block(in_loop)} if ({test}) {{ {b} = data[3]; break; }} }}"
        case 5:
            inner = ["break;", *exits]
            return f"switch ({a}) {{ case 1: {block(inner)} case 2: {block(inner)} break; default: {block(inner)} }}"
        case 6:
            return f"if ({test}) {{ {a} = data[4]; {rng.choice(exits)} }}"
    return statement(rng, 0, exits)


def random_shader(seed):
    rng = random.Random(seed)
    body = "\n".join(statement(rng, 3, ["return;"]) for _ in range(2))
    return f"""#version 450
        layout(binding = 0) buffer Data {{ int data[8]; }};
        void main() {{ int x = data[0], y = data[1], z = data[2]; {body} data[0] = x + y * z; }}"""


def test_random_shaders_come_back_the_same(programs):
    for seed in range(programs or 12):
        plain = glslang(random_shader(seed))
        for before in (plain, optimized(plain)):
            after = through_text(before)
            spirv_val(after)
            assert differences(before, after) == [], f"seed {seed}"
