"""`spirvana devices`."""

from argparse import Namespace

from spirvana.cli.tables import format_table
from spirvana.errors import DeviceError
from spirvana.runtime import discovery
from spirvana.runtime.discovery import DeviceInfo


def run(options: Namespace) -> None:
    infos = _chosen(options.device)
    if options.check:
        _check(infos if options.device else infos[:-1])
        return
    rows = [[info.selector, info.name, info.kind, info.driver, info.api_version] for info in infos]
    print(format_table(["--device", "name", "kind", "driver", "API"], rows, "<<<<<"))


def _chosen(selector: str | None) -> list[DeviceInfo]:
    """Without a selector, the Vulkan devices and then the simulator."""
    *vulkan, simulator = discovery.available()
    if selector is None:
        return [*vulkan, simulator]
    opened = discovery.device(selector)
    same = [info for info in vulkan if info.selector == str(opened.selector)]
    return same or [simulator._replace(selector=selector)]


def _check(infos: list[DeviceInfo]) -> None:
    from spirvana.selftest import report

    print(report.system())
    if not infos:
        discovery.device("vulkan")  # Its error says why there is none, and what to install.
    failed = [info.name for info in infos if not report.check_device(info)]
    if failed:
        raise DeviceError(
            f"the self-test failed on {', '.join(failed)}; do not rely on results from there, "
            "and send the text above with your bug report"
        )
