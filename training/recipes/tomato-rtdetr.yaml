# The bundled RT-DETRv2. It needs a GPU, and goes on from that of commit 80c52f9, whose recipe is there:
#   git show 80c52f9:fruitprom_ros/models/weights/tomato-rtdetr.safetensors \
#     > first-tomato-rtdetr.safetensors
#   fruitprom train training/recipes/tomato-rtdetr.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: rtdetr-small
start_from: first-tomato-rtdetr.safetensors
steps: 3909
validate_every: 1000
batch_size: 32
learning_rate: 0.0006
backbone_rate: 0.2
weight_decay: 0.01
second_opinion_lessons: 120000
second_opinion_steps: 800
second_opinion_margin: 6
rendered_share: 0.1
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
close_up_every: 3
mine_after: 1
