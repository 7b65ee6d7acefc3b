"""Ways to drive the product and stand-ins for its servers, shared by the tests and the benchmarks."""
