# The bundled `tomato-open`. It goes on from that of commit 2afddc5, whose recipe is there:
#   git show 2afddc5:fruitprom_ros/models/weights/tomato-open.safetensors \
#     > first-tomato-open.safetensors
#   fruitprom train training/recipes/tomato-open.yaml --no-fruit NO_FRUIT \
#     --data GREENHOUSE --data PLANTFACTORY --other-crop STRAWBERRY
start_from: first-tomato-open.safetensors
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
steps: 3600
batch_size: 16
learning_rate: 0.001
validate_every: 1200
cached_photos: 5000
negative_share: 0.3
second_opinion_margin: 3.5
rendered_share: 0.12
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.06
close_up_every: 5
