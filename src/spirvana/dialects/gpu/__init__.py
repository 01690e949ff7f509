"""The `gpu` dialect, and the functions that build its ops."""

from spirvana.dialects.gpu.build import *  # noqa: F403
from spirvana.dialects.gpu.kernels import attributions as attributions
from spirvana.dialects.gpu.ops import dialect as dialect
from spirvana.dialects.gpu.types import ADDRESS_SPACE as ADDRESS_SPACE
from spirvana.dialects.gpu.types import DIMENSION as DIMENSION
from spirvana.dialects.gpu.types import TOKEN as TOKEN
from spirvana.dialects.gpu.types import LoopMappingAttr as LoopMappingAttr
from spirvana.dialects.gpu.types import MMAMatrixType as MMAMatrixType
