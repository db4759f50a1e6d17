# The bundled `tomato`. It goes on from a pruned model of commit 6ae4e13, whose recipes are there:
#   git show 6ae4e13:fruitprom_ros/models/weights/tomato-fast.safetensors \
#     > pruned-tomato.safetensors
#   fruitprom train training/recipes/tomato.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
# The bundled weights are those of step 1,400. A shorter schedule from there did no better.
network: dense-light
start_from: pruned-tomato.safetensors
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
steps: 4200
batch_size: 16
learning_rate: 0.0007
validate_every: 1400
cached_photos: 4000
negative_share: 0.08
second_opinion_margin: 3.5
rendered_share: 0.22
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.2
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 7
