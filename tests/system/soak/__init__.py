"""The parts of grid/test_soak.py."""
