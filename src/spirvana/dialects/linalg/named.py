"""The table that defines the named contractions, convolutions and poolings.

An entry reads `loops: input, input -> output`, with a letter for each loop. In the first input of
a windowed op, a letter whose capital is a loop too stands for
`letter * stride + capital * dilation`. The loops that the output lacks are reductions.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spirvana.ir import AffineConstant, AffineDim, AffineExpr, AffineMapAttr, affine_binary

_CONTRACTIONS = {
    "dot": "k: k, k ->",
    "matvec": "mk: mk, k -> m",
    "vecmat": "nk: k, kn -> n",
    "matmul": "mnk: mk, kn -> mn",
    "mmt4d": "mnkxyz: mkxz, nkyz -> mnxy",
    "batch_matvec": "bmk: bmk, bk -> bm",
    "batch_vecmat": "bnk: bk, bkn -> bn",
    "batch_matmul": "bmnk: bmk, bkn -> bmn",
    "batch_reduce_matmul": "bmnk: bmk, bkn -> mn",
    "batch_mmt4d": "bmnkxyz: bmkxz, bnkyz -> bmnxy",
    "conv_1d": "wW: w, W -> w",
    "conv_2d": "hwHW: hw, HW -> hw",
    "conv_3d": "dhwDHW: dhw, DHW -> dhw",
}
_CONVOLUTIONS = {
    "conv_1d_ncw_fcw": "nfwcW: ncw, fcW -> nfw",
    "conv_1d_nwc_wcf": "nwfWc: nwc, Wcf -> nwf",
    "conv_2d_nchw_fchw": "nfhwcHW: nchw, fcHW -> nfhw",
    "conv_2d_nhwc_fhwc": "nhwfHWc: nhwc, fHWc -> nhwf",
    "conv_2d_nhwc_hwcf": "nhwfHWc: nhwc, HWcf -> nhwf",
    "conv_2d_ngchw_fgchw": "ngfhwcHW: ngchw, fgcHW -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcHW: ngchw, gfcHW -> ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfHWc: nhwgc, gfHWc -> nhwgf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcDHW: ncdhw, fcDHW -> nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwfDHWc: ndhwc, DHWcf -> ndhwf",
    "depthwise_conv_1d_ncw_cw": "nwcW: ncw, cW -> ncw",
    "depthwise_conv_1d_nwc_wc": "nwcW: nwc, Wc -> nwc",
    "depthwise_conv_1d_nwc_wcm": "nwcmW: nwc, Wcm -> nwcm",
    "depthwise_conv_2d_nchw_chw": "nhwcHW: nchw, cHW -> nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwcHW: nhwc, HWc -> nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmHW: nhwc, HWcm -> nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwDHWc: ncdhw, cDHW -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwDHWc: ndhwc, DHWc -> ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmDHWc: ndhwc, DHWcm -> ndhwcm",
}
_POOLINGS = {
    "ncw": "sum max",
    "nchw": "sum max",
    "nwc": "sum max min max_unsigned min_unsigned",
    "nhwc": "sum max min max_unsigned min_unsigned",
    "ndhwc": "sum max min",
}
_POOLING_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
# These take the zero points of both inputs as two more, scalar, inputs.
_QUANTIZED = [
    "conv_2d_nchw_fchw",
    "conv_2d_nhwc_fhwc",
    "conv_2d_nhwc_hwcf",
    "conv_2d_ngchw_gfchw",
    "conv_2d_nhwgc_gfhwc",
    "conv_3d_ndhwc_dhwcf",
    "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_nhwc_hwcm",
]


class Named(NamedTuple):
    entry: str
    body: str = "contract"  # Or "quantized", or the function with which a pooling combines.
    strided: bool = False

    @property
    def kind(self) -> str:
        """What `implied_region` calls the body."""
        return self.body if self.body in ("contract", "quantized") else f"pool {self.body}"

    @property
    def window(self) -> list[str]:
        """The loops over the window."""
        return [loop for loop in self.entry.partition(":")[0] if loop.isupper()]

    def maps(
        self, strides: Sequence[int] = (), dilations: Sequence[int] = ()
    ) -> list[AffineMapAttr]:
        loops, _, rest = self.entry.partition(":")
        operands = [operand.strip() for operand in rest.replace("->", ",").split(",")]
        if self.body == "quantized":
            operands[2:2] = ["", ""]
        dims: dict[str, AffineExpr] = {loop: AffineDim(i) for i, loop in enumerate(loops)}
        sliding = dict(dims)
        for axis, loop in enumerate(self.window):
            stride, dilation = (AffineConstant(f[axis] if f else 1) for f in (strides, dilations))
            start = affine_binary("*", dims[loop.lower()], stride)
            sliding[loop.lower()] = affine_binary(
                "+", start, affine_binary("*", dims[loop], dilation)
            )
        return [
            AffineMapAttr(
                len(loops), 0, tuple((dims if index else sliding)[loop] for loop in operand)
            )
            for index, operand in enumerate(operands)
        ]


def _pooling(layout: str, kind: str) -> Named:
    window = layout.replace("n", "").replace("c", "").upper()
    entry = f"{layout}{window}: {layout}, {window} -> {layout}"
    return Named(entry, _POOLING_FUNCTIONS.get(kind, kind), strided=True)


NAMED = {
    **{name: Named(entry) for name, entry in _CONTRACTIONS.items()},
    **{f"quantized_{n}": Named(_CONTRACTIONS[n], "quantized") for n in ("matmul", "batch_matmul")},
    **{name: Named(entry, strided=True) for name, entry in _CONVOLUTIONS.items()},
    **{f"{name}_q": Named(_CONVOLUTIONS[name], "quantized", strided=True) for name in _QUANTIZED},
    **{
        f"pooling_{layout}_{kind}": _pooling(layout, kind)
        for layout, kinds in _POOLINGS.items()
        for kind in kinds.split()
    },
}

TRANSPOSED = {
    "matmul_transpose_a": Named("mnk: km, kn -> mn"),
    "matmul_transpose_b": Named("mnk: mk, nk -> mn"),
    "batch_matmul_transpose_a": Named("bmnk: bkm, bkn -> bmn"),
    "batch_matmul_transpose_b": Named("bmnk: bmk, bnk -> bmn"),
}
"""Names from before MLIR 22, which are read as a matmul with `indexing_maps`."""
