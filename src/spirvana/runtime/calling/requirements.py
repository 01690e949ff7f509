"""The former place of `spirvana.runtime.requirements`."""

from spirvana.runtime.requirements import *  # noqa: F403
