# The two gates of the pick rule, for one harvest window.

float64 window_low       # maturity, 0 to 1
float64 window_high
float64 max_std          # a wider distribution is skipped as uncertain
float64 min_probability  # of maturity being in the window

# True if a finite-sample bound, on labels that training never used, backs these values.
bool certified
