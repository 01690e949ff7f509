"""Compiles small kernels for the lowering's tests. Every binary passes through spirv-val."""

import spirvana
from support.oracles import least_environment, spirv_dis, spirv_val


def kernel(arguments, body, size=(1, 1, 1), memory="", beside=""):
    """The text of a module with one kernel. `size=None` leaves the workgroup's size open."""
    abi = (
        f"attributes {{known_block_size = array<i32: {', '.join(map(str, size))}>}}" if size else ""
    )
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
{beside}
gpu.func @main({arguments}) {memory} kernel {abi} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %tid = gpu.thread_id x
  %bid = gpu.block_id x
{body}
  gpu.return
}} }} }}"""


def build(source, device=None, target=None):
    program = spirvana.compile(
        source, device=device, target=target or (None if device else "vulkan1.3")
    )
    for each in program.kernels:
        is_opencl = "Kernel" in each.requires.capabilities
        environment = least_environment(each.requires.version)
        spirv_val(each.spirv, "opencl2.2" if is_opencl else environment)
    return program


def assembly(source, target="vulkan1.3"):
    return spirv_dis(build(source, target=target).kernels[0].spirv)
