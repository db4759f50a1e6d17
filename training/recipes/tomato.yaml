# The bundled `tomato`. It needs a GPU, and tomato-teacher.yaml first. It goes on from that of
# commit 80c52f9, whose recipe is there:
#   git show 80c52f9:fruitprom_ros/models/weights/tomato.safetensors \
#     > first-tomato.safetensors
#   fruitprom train training/recipes/tomato.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-light
start_from: first-tomato.safetensors
teachers: [runs/tomato-teacher/model.safetensors, tomato-dense]
steps: 3892
validate_every: 3892
batch_size: 64
learning_rate: 0.002
freeze_stem: false
int8_share: 0.04
second_opinion_lessons: 120000
second_opinion_steps: 800
second_opinion_margin: 6
rendered_share: 0.2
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
