# A `tomato` with a better teacher. It needs a GPU. Train tomato-teacher.yaml first: its licence and
# credit carry over.
#   fruitprom train training/recipes/tomato-light.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-light
teachers: [runs/tomato-teacher/model.safetensors]
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
steps: 9000
validate_every: 3000
batch_size: 64
learning_rate: 0.003
freeze_stem: false
int8_share: 0.04
negative_share: 0.25
rendered_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 4
cached_photos: 4000
