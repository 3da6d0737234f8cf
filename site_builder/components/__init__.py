"""The parts that views and pages are made of, such as tables, badges and headlines."""
