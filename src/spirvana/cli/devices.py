"""`spirvana devices`."""

from argparse import Namespace

from spirvana.cli.tables import format_table
from spirvana.runtime.discovery import available


def run(options: Namespace) -> None:
    rows = [
        [str(info.selector), info.name, info.kind, info.driver, str(info.api_version)]
        for info in available()
    ]
    print(format_table(["--device", "name", "kind", "driver", "API"], rows, "<<<<<"))
