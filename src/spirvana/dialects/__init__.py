"""The dialects. `ir` imports each when its name is first met.

In a dialect's folder, `ops.py` defines the syntax and the rules, and `build.py` has a typed
function for making each op, which the package exports:

    from spirvana.dialects import arith
    total = arith.addi(builder, a, b)
"""
