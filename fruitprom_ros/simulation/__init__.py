"""The pipeline over a rendered row, with a picker in the loop."""
