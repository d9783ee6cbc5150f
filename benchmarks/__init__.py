"""Speed and accuracy beside the peers. docs/benchmarks.md has the commands and the current figures."""
