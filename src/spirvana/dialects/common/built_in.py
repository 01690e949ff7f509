"""The weights whose values a module has compiled in, so that no others can be swapped for them.

module attributes {spirvana.built_in = {epsilon = dense<1.0e-5> : tensor<f32>}} { … }
"""

from collections.abc import Mapping

from spirvana import ir

_KEY = "spirvana.built_in"


def weights_of(module: ir.Operation) -> dict[str, ir.DenseElementsAttr]:
    noted = module.attributes.get(_KEY, ir.dictionary_attr({}))
    entries = dict(noted.entries) if isinstance(noted, ir.DictionaryAttr) else {"": noted}
    weights = {name: x for name, x in entries.items() if isinstance(x, ir.DenseElementsAttr)}
    if len(weights) != len(entries):
        raise module.invalid(f"needs a dictionary of dense elements as its {_KEY}")
    return weights


def note(module: ir.Operation, weights: Mapping[str, ir.DenseElementsAttr]) -> None:
    if named := {name: value for name, value in weights.items() if name}:
        module.attributes[_KEY] = ir.dictionary_attr(named | weights_of(module))
