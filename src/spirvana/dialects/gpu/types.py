"""The types and attributes of the `gpu` dialect."""

from spirvana import ir
from spirvana.ir import Dialect
from spirvana.ir.text.parse_affine import parse_bare_affine_map
from spirvana.ir.text.parse_attributes import AttributeParser
from spirvana.ir.text.parse_types import parse_shape

part = Dialect("gpu")

_REDUCTIONS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"
_MMA_FUNCTIONS = "addf mulf subf maxf minf divf addi muli subi divs divu negatef negates extf"
_PROCESSORS = [*(f"{unit}_{axis}" for unit in ("block", "thread") for axis in "xyz"), "sequential"]
_MMA_ELEMENTS = (ir.IntegerType(8, "s"), ir.IntegerType(8, "u"), ir.I32, ir.F16, ir.F32, ir.F64)

ADDRESS_SPACE = part.enum("address_space", ["global", "workgroup", "private"])
DIMENSION = part.enum("dim", "xyz", spaced=True)
SHUFFLE_MODE = part.enum("shuffle_mode", ["xor", "down", "up", "idx"], spaced=True)
REDUCTION = part.enum("all_reduce_op", _REDUCTIONS.split(), spaced=True)
BROADCAST = part.enum("broadcast", ["first_active_lane", "specific_lane"], spaced=True)
MMA_FUNCTION = part.enum("mma_element_wise", _MMA_FUNCTIONS.split(), spaced=True)
part.enum("memory_space", ADDRESS_SPACE.cases)
for _unit in ("block", "thread", "warp", "warpgroup", "lane"):
    part.enum(_unit, [*"xyz", *(f"linear_dim_{i}" for i in range(10))])


class AsyncTokenType(ir.Type):
    def __str__(self) -> str:
        return "!gpu.async.token"


class MMAMatrixType(ir.Type):
    shape: tuple[int, ...]
    element: ir.Type
    operand: str  # "AOp", "BOp" or "COp"

    def __str__(self) -> str:
        return f'!gpu.mma_matrix<{self.shape[0]}x{self.shape[1]}x{self.element}, "{self.operand}">'


class LoopMappingAttr(ir.Attribute):
    """Where one dimension of an `scf.parallel` runs."""

    processor: str
    map: ir.AffineMapAttr
    bound: ir.AffineMapAttr

    def __str__(self) -> str:
        maps = f"map = {self.map.bare()}, bound = {self.bound.bare()}"
        return f"#gpu.loop_dim_map<processor = {self.processor}, {maps}>"


def _parse_matrix(parser: AttributeParser) -> ir.Type:
    parser.expect("<")
    start, shape, element = parser.position, parse_shape(parser), parser.type()
    if len(shape) != 2 or min(shape) <= 0 or element not in _MMA_ELEMENTS:
        allowed = ", ".join(map(str, _MMA_ELEMENTS))
        raise parser.error(f"a matrix needs two static sizes, and one of {allowed}", start)
    parser.expect(",")
    operand = parser.choice(["AOp", "BOp", "COp"])
    parser.expect(">")
    return MMAMatrixType(shape, element, operand)


def _parse_loop_mapping(parser: AttributeParser) -> ir.Attribute:
    start = parser.position

    def field() -> tuple[str, object]:
        name = parser.choice(["processor", "map", "bound"])
        parser.expect("=")
        is_word = name == "processor"
        return name, parser.choice(_PROCESSORS) if is_word else parse_bare_affine_map(parser)

    fields = dict(parser.delimited("<", ">", field))
    if len(fields) != 3:
        raise parser.error("a loop mapping needs a processor, a map and a bound", start)
    return LoopMappingAttr(**fields)  # type: ignore[arg-type]


TOKEN = AsyncTokenType()
part.types |= {"async.token": lambda _: TOKEN, "mma_matrix": _parse_matrix}
part.attributes["loop_dim_map"] = _parse_loop_mapping
