"""`python -m spirvana` is the `spirvana` command."""

import sys

from spirvana.cli import main

sys.exit(main())
