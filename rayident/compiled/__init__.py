"""What every compiled kernel is built from: the disk cache, SIMD blocks and vector functions."""
