"""`spirv-avoid-driver-faults`: rewrites plain SPIR-V into forms that faulty drivers get right."""
