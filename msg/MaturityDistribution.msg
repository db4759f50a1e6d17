# A Beta distribution over maturity, which runs from 0 (green) to 1 (fully ripe).

float64 alpha
float64 beta
float64 mean
float64 variance

# One for each stage of the enclosing message's stage_names. They sum to 1.
float64[] stage_probabilities
