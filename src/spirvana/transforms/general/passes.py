"""The passes that work on every dialect, which `inline` may run on the functions it changes."""

PASSES = {
    "canonicalize": "spirvana.transforms.general.canonicalize:run",
    "cse": "spirvana.transforms.general.cse:run",
    "inline": "spirvana.transforms.general.inline:run",
    "reconcile-unrealized-casts": "spirvana.transforms.general.reconcile_casts:run",
    "symbol-dce": "spirvana.transforms.general.symbol_dce:run",
}
