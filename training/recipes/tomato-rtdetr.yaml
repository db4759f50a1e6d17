# The bundled RT-DETRv2. It goes on from that of commit 8f3cdb0, whose recipe is there:
#   git show 8f3cdb0:fruitprom_ros/models/weights/tomato-rtdetr.safetensors \
#     > first-tomato-rtdetr.safetensors
#   fruitprom train training/recipes/tomato-rtdetr.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: rtdetr-small
start_from: first-tomato-rtdetr.safetensors
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
backbone_rate: 0
steps: 400
batch_size: 16
learning_rate: 0.0004
weight_decay: 0.01
validate_every: 400
cached_photos: 5000
negative_share: 0.2
mine_after: 1
second_opinion_margin: 4.5
rendered_share: 0.08
tilt_share: 0.3
max_zoom: 2.2
close_up_every: 2
