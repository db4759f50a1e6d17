# The teacher of strawberry.yaml. It needs a GPU. The tomatoes that tomato-teacher.yaml renders are
# negatives here, so start that first.
#   fruitprom train training/recipes/strawberry-teacher.yaml --no-fruit NO_FRUIT \
#     --data STRAWBERRY --other-crop GREENHOUSE --other-crop PLANTFACTORY \
#     --other-crop runs/tomato-teacher/rendered
network: dense-large
steps: 2451
validate_every: 2451
batch_size: 32
learning_rate: 0.0015
backbone_rate: 0.1
stages: [unripe, ripe]
edges: [0.75]
diameters: [0.008, 0.07]
classes: [tomato=unripe..ripe, half_ripe=unripe..ripe, peduncle=ignore]
wrong_pick_limit: 0.1
cached_photos: 8000
negative_share: 0.25
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 5
mine_after: 1
