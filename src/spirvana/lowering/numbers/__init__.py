"""How source scalars and vectors are held in SPIR-V, and exact arithmetic on them."""
