"""The passes that work on every dialect."""

PASSES = {
    "canonicalize": "spirvana.transforms.canonicalize:run",
    "cse": "spirvana.transforms.cse:run",
    "inline": "spirvana.transforms.inline:run",
    "reconcile-unrealized-casts": "spirvana.transforms.reconcile_casts:run",
    "symbol-dce": "spirvana.transforms.symbol_dce:run",
}
