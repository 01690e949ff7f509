"""Adapts a dispatch some of whose buffers are past the device's limit for one binding."""

from spirvana.errors import DeviceError, UnsupportedError
from spirvana.runtime.backend import Backend, BufferRange, Dispatch
from spirvana.runtime.rewriting.large_buffers import by_address, by_windows


def adapt(dispatch: Dispatch, backend: Backend) -> Dispatch:
    target, kernel = backend.target, dispatch.kernel
    limit = target.max_buffer_size
    pairs = zip(kernel.bindings, dispatch.ranges, strict=True)
    large = {
        binding: bound
        for binding, bound in pairs
        if binding.kind == "storage" and bound.size > limit
    }
    if not large:
        return dispatch
    try:
        if backend.binds_addresses:
            try:
                return dispatch._replace(kernel=by_address(kernel, tuple(large)))
            except UnsupportedError:
                pass  # Windows allow a little that addresses do not.
        size = 1 << limit.bit_length() - 1
        windows = {binding: _windows(bound, size) for binding, bound in large.items()}
        counts = {binding: len(its_windows) for binding, its_windows in windows.items()}
        needed = sum(counts.get(each, 1) for each in kernel.bindings if each.kind == "storage")
        if needed > target.max_storage_buffers:
            raise UnsupportedError(
                f"that takes {needed} bindings, and {target.max_storage_buffers} are allowed"
            )
        pairs = zip(kernel.bindings, dispatch.ranges, strict=True)
        first = [windows[binding][0] if binding in windows else bound for binding, bound in pairs]
        others = [window for its_windows in windows.values() for window in its_windows[1:]]
        rewritten = by_windows(kernel, counts, size, target)
        return dispatch._replace(kernel=rewritten, ranges=(*first, *others))
    except UnsupportedError as reason:
        largest = max(int(bound.used) for bound in large.values())
        raise DeviceError(
            f"a buffer of {largest:,} bytes is past the limit of {backend.name} for one binding, "
            f"{limit:,} bytes (maxStorageBufferRange), and kernel '{kernel.name}' cannot take it "
            f"in parts: {reason}; split the data or use a smaller batch"
        ) from None


def _windows(bound: BufferRange, size: int) -> list[BufferRange]:
    """Only the last one's size may be a symbol."""
    last = int((bound.size - 1) // size) * size
    full = [bound._replace(size=size, used=size, offset=start) for start in range(0, last, size)]
    return [*full, bound._replace(size=bound.size - last, used=bound.used - last, offset=last)]
