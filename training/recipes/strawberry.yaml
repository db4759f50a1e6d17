# The bundled `strawberry`. It needs a GPU, and strawberry-teacher.yaml first. It prunes that of
# commit 80c52f9, whose recipe is there:
#   git show 80c52f9:fruitprom_ros/models/weights/strawberry.safetensors \
#     > first-strawberry.safetensors
#   fruitprom train training/recipes/strawberry.yaml --no-fruit NO_FRUIT \
#     --data STRAWBERRY --other-crop GREENHOUSE --other-crop PLANTFACTORY \
#     --other-crop runs/tomato-teacher/rendered
network: dense-light
start_from: first-strawberry.safetensors
teachers: [runs/strawberry-teacher/model.safetensors]
steps: 3722
validate_every: 3722
batch_size: 64
learning_rate: 0.0025
freeze_stem: false
int8_share: 0.04
second_opinion_lessons: 120000
second_opinion_steps: 800
second_opinion_margin: 8.5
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
