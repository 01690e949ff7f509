"""How converted values pass through control flow, and meet ops that are not converted."""
