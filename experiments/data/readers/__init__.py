"""Find a table's file, and read it into a DataFrame in any of the supported formats."""
