"""The operators of `Apply`, by their names in MLIR's `arith` and `math` dialects."""

from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

_NAMES_BY_ARITY = {
    1: """
        absi ctlz cttz ctpop extsi extui trunci index_cast index_castui sitofp uitofp fptosi fptoui
        extf truncf bitcast negf absf ceil floor trunc round roundeven sqrt rsqrt cbrt exp exp2
        expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf
        erfc isnan isinf isfinite
    """,
    2: """
        addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli
        shrsi shrui maxsi minsi maxui minui addf subf mulf divf remf maximumf minimumf maxnumf
        minnumf powf fpowi atan2 copysign
    """,
    3: "select fma",
}

# The number of operands of each operator.
OPERATORS = {
    **{name: arity for arity, names in _NAMES_BY_ARITY.items() for name in names.split()},
    **{f"cmpi.{predicate}": 2 for predicate in INTEGER_PREDICATES},
    **{f"cmpf.{predicate}": 2 for predicate in FLOAT_PREDICATES},
}
