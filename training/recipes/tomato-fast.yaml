# The bundled `tomato-fast`. Train tomato-pruned.yaml first.
#   fruitprom train training/recipes/tomato-fast.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-light
start_from: runs/tomato-pruned/model.safetensors
teachers: [tomato]
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
steps: 2200
batch_size: 16
learning_rate: 0.0005
validate_every: 1100
cached_photos: 4000
negative_share: 0.08
second_opinion_margin: 3.5
rendered_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.25
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.05
close_up_every: 7
