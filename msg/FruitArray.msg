# The fruit in one image, highest score first. Published even when there is none.

std_msgs/Header header  # the image's own
uint32 width            # of the image, px
uint32 height

string[] stage_names    # least ripe first
float64[] stage_edges   # the maturity between each stage and the next

string model_hash
Thresholds[] thresholds  # the model's, for each window that it was calibrated for

# The camera has depth, whether or not this image got any.
# If so, a fruit with no position must not be picked.
bool has_depth

Fruit[] fruits
