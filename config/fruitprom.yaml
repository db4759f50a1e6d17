# Every parameter, at its default. Copy this, and launch with params_file:=YOUR_COPY.

/**/fruit_detector:
  ros__parameters:
    # A bundled model's name, or a model file's path. Change it for another crop or licence, or once
    # you have calibrated a model.
    model: "tomato"
    # Where the network runs: `cuda`, `cuda:N`, `cpu` (compiled) or `eager` (plain torch on the
    # CPU). `auto` uses CUDA where it can, and otherwise `cpu`. Set `cpu` to keep the GPU free.
    device: "auto"
    # `auto` is fp16 on a GPU, INT8 on x86 if the model passed its INT8 check, and otherwise
    # float32. Set `float32`, which is slower, to rule out rounding as the cause of a fault. (auto,
    # float32)
    precision: "auto"
    # Fruit that scores less is left out. Lower it to see fainter fruit, and more false alarms.
    # (0.001 to 1)
    min_score: 0.25
    # The longer side of the network's input. 0 uses the model's own. A smaller one is faster, and
    # finds less of the small fruit. (0 to 4096 px)
    input_size: 0
    # Also search a larger image in tiles of this side. 0 turns that off. Set it if small fruit is
    # missed in large images; each tile takes as long as a frame. (0 to 16384 px)
    tile_size: 0
    # How many threads the compiled CPU runtime uses. 0 uses one for each core. Lower it to leave
    # cores to other nodes. (0 to 256)
    threads: 0
    # Configure and activate the node as soon as it starts. Set it to false if a lifecycle manager
    # does that.
    autostart: true

/**/harvest_planner:
  ros__parameters:
    # The range of maturity to pick: a stage, `half_ripe..ripe` or `0.3..0.9`. Empty is the ripest
    # stage. Set it to pick earlier, as for shipping.
    window: ""
    # Skip a fruit as `uncertain` if the standard deviation of its maturity is over this. 0 uses the
    # model's calibrated value. Lower it for fewer wrong picks and less yield. (0 to 1)
    max_std: 0.0
    # Pick only if the probability that maturity lies in the window is at least this. 0 uses the
    # model's calibrated value. Raise it for fewer wrong picks and less yield. (0 to 1)
    min_probability: 0.0
    # Skip anything smaller as `wrong_size`. 0 uses the least size of the model's crop. Set it to
    # suit your variety. (0 to 10 m)
    min_diameter: 0.0
    # Skip anything larger as `wrong_size`. 0 uses the largest size of the model's crop. Set it to
    # suit your variety or your gripper. (0 to 10 m)
    max_diameter: 0.0
    # The frame in which the map is kept. Use one that moves smoothly, which by REP 105 is `odom`,
    # or the arm's base if the robot stands still. Empty keeps no map, and plans in the camera's
    # frame.
    fixed_frame: ""
    # Skip fruit that is farther than this from `reach_frame`. Set it to your arm's reach. (0.01 to
    # 100 m)
    reach: 2.0
    # The frame from which reach and approaches are measured. Empty is the camera. Set it to the
    # arm's base, above all if the camera is on the wrist.
    reach_frame: ""
    # A box in `workspace_frame`, as the two corners `x0, y0, z0, x1, y1, z1`. Fruit outside it is
    # skipped. Empty is everywhere. Set it to keep out the row behind and the crate.
    workspace: ""
    # The frame of `workspace`. Empty is the plan's frame. Set it to the robot's base for a box that
    # travels with the robot.
    workspace_frame: ""
    # Offer no picks once the latest image is older than this. Raise it if the detector takes about
    # as long on your computer. (0.05 to 3600 s)
    max_age: 1.0
    # Leave a fruit alone after this many failed picks. Raise it if a failed try does no harm. (1 to
    # 100)
    max_failures: 2
    # A claim with no outcome ends as a failed pick after this long. Set it a little above your
    # arm's slowest pick. (0.1 to 3600 s)
    hold_time: 30.0
    # How many fruit that are out of view a plan lists: picks first, and then the nearest. Raise it
    # to see more of the map. (0 to 5000)
    max_targets: 100
    # A fruit becomes a target once this many frames have shown it hanging still. Raise it if false
    # detections last several frames. (2 to 100)
    confirm_frames: 3
    # A target can be a PICK only once `confirm_frames` frames have given it at least this score.
    # Raise it if things that are not fruit get picked. Keep it at 0.5 or more, since the second
    # opinion checks nothing fainter. (0 to 1)
    confirm_score: 0.6
    # A detection is tracked and counted from this score. Lower it to count more of the half-hidden
    # fruit. (0 to 1)
    track_score: 0.35
    # A fruit that no camera has seen for this long is no PICK, and older views stop counting
    # towards its maturity. Lower it where people work in the same row, and raise it if the robot
    # scans for longer before it picks. (1 to 3600 s)
    max_unseen: 60.0
    # The radius of a cylinder that holds the open gripper. A fruit with no free path this wide is
    # skipped as `blocked`. Set it to your gripper's. (0.002 to 0.25 m)
    gripper_radius: 0.025
    # How far that cylinder reaches back from the fruit's skin. Set it to the length of the straight
    # move with which your arm ends a pick. (0.02 to 1 m)
    gripper_length: 0.15
    # The largest angle between an approach, or a viewpoint's line of sight, and the line from
    # `reach_frame` to the fruit. Lower it for an arm with a stiff wrist. (0.2 to 1.5 rad)
    approach_cone: 1.0
    # The distance from a viewpoint to its fruit. Keep it above your camera's least depth plus
    # `gripper_length`. (0.05 to 3 m)
    look_distance: 0.35
    # A fruit is offered no more viewpoints after this many close looks. Raise it to trade time for
    # yield, or set 0 if the camera is not on the arm. (0 to 20)
    max_looks: 2
    # Configure and activate the node as soon as it starts. Set it to false if a lifecycle manager
    # does that.
    autostart: true
