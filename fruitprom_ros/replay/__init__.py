"""The nodes' own pipeline over a bag, and what can be learnt from that."""
