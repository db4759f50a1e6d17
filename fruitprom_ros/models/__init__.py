"""The torch networks, and the file that holds one. Only `card` is free of torch."""
