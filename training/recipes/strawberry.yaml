# The bundled `strawberry`. It goes on from that of commit 81da22c, whose recipe is there. The
# tomatoes that tomato-open.yaml renders are negatives here, so train that first.
#   git show 81da22c:fruitprom_ros/models/weights/strawberry.safetensors \
#     > first-strawberry.safetensors
#   fruitprom train training/recipes/strawberry.yaml --no-fruit NO_FRUIT --data STRAWBERRY \
#     --other-crop GREENHOUSE --other-crop PLANTFACTORY --other-crop runs/tomato-open/rendered
start_from: first-strawberry.safetensors
stages: [unripe, ripe]
edges: [0.75]
diameters: [0.008, 0.07]
classes: [tomato=unripe..ripe, half_ripe=unripe..ripe, peduncle=ignore]
wrong_pick_limit: 0.1
steps: 2000
batch_size: 16
learning_rate: 0.0012
validate_every: 2000
cached_photos: 4000
negative_share: 0.33
second_opinion_margin: 4.5
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.06
close_up_every: 6
