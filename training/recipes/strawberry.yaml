# The bundled `strawberry`. It needs a GPU. Train strawberry-teacher.yaml first: its licence
# and credit carry over.
#   fruitprom train training/recipes/strawberry.yaml --no-fruit NO_FRUIT \
#     --data STRAWBERRY --other-crop GREENHOUSE --other-crop PLANTFACTORY
network: dense-light
teachers: [runs/strawberry-teacher/model.safetensors]
stages: [unripe, ripe]
edges: [0.75]
diameters: [0.008, 0.07]
input_size: 736
classes: [tomato=unripe..ripe, peduncle=ignore]
wrong_pick_limit: 0.1
steps: 9000
validate_every: 3000
batch_size: 64
learning_rate: 0.003
freeze_stem: false
int8_share: 0.04
negative_share: 0.25
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 4
cached_photos: 4000
