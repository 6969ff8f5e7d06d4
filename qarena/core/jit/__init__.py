"""How Python becomes machine code here: the decorators, the kernel cache and the intrinsics."""
