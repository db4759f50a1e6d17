# One fruit, over all the views of it, and what to do about it.

uint8 SKIP=0
uint8 PICK=1

uint8 REASON_NONE=0               # the action is PICK
uint8 REASON_UNCERTAIN=1          # worth another look, from another side
uint8 REASON_UNRIPE=2             # below the harvest window
uint8 REASON_OVERRIPE=3           # above it
uint8 REASON_OUT_OF_REACH=4
uint8 REASON_NO_POSITION=5        # the camera has depth, but none for this fruit
uint8 REASON_TOO_MANY_FAILURES=6
uint8 REASON_IN_PROGRESS=7        # reported as STARTED
uint8 REASON_PLAN_HALTED=8        # the plan's status says why

uint64 id  # never reused, even after a restart
uint8 action
uint8 reason
string reason_name  # such as "out_of_reach"

float64[4] box  # the latest: x0, y0, x1, y1 in pixels
builtin_interfaces/Time box_stamp
string box_frame_id  # the camera that it is from

# NaN unless has_position. The frame is the plan's.
bool has_position
geometry_msgs/Point position    # the fruit's centre, m
float64[9] position_covariance  # row by row, m^2
float64 diameter                # m

MaturityDistribution maturity  # fused over views
float64 window_probability     # that maturity is in the harvest window
