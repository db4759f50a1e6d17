# The bundled `tomato-open`, which takes about seven minutes on an H200. It prunes that of
# commit 2afddc5, whose recipe is there:
#   git show 2afddc5:fruitprom_ros/models/weights/tomato-open.safetensors \
#     > first-tomato-open.safetensors
#   fruitprom train training/recipes/tomato-open.yaml --no-fruit NO_FRUIT \
#     --data GREENHOUSE --data PLANTFACTORY --other-crop STRAWBERRY
network: dense-light
start_from: first-tomato-open.safetensors
steps: 4626
validate_every: 4626
batch_size: 64
learning_rate: 0.0015
freeze_stem: false
int8_share: 0.04
second_opinion_lessons: 120000
second_opinion_steps: 800
second_opinion_margin: 6
rendered_share: 0.15
rendered_images: 2000
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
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
