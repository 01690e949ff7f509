"""What must be known of the source before its ops are lowered."""
