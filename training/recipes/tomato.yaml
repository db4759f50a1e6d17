# The bundled `tomato`. It goes on from a long run on a GPU, which found fruit better than its parent
# and judged ripeness worse, so that parent teaches it. Each commit has its own model's recipe:
#   git show a82511f:fruitprom_ros/models/weights/tomato.safetensors > first-tomato.safetensors
#   git show 2afddc5:fruitprom_ros/models/weights/tomato.safetensors > parent-tomato.safetensors
#   fruitprom train training/recipes/tomato.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-light
start_from: first-tomato.safetensors
steps: 500
validate_every: 500
batch_size: 16
learning_rate: 0.0005
backbone_rate: 0
teachers: [parent-tomato.safetensors]
second_opinion_margin: 4.5
rendered_share: 0.2
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
cached_photos: 1200
negative_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 5
mine_after: 1
