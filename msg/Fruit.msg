# One fruit in one image.

float64[4] box  # x0, y0, x1, y1 in pixels, from the image's top left corner
float64 score   # that it is a fruit, 0 to 1
MaturityDistribution maturity

# The rest is NaN unless has_position. The frame is the image's optical frame.
bool has_position
geometry_msgs/Point position    # the fruit's centre, m
float64[9] position_covariance  # row by row, m^2
float64 diameter                # m
