# The first half of the bundled `tomato-fast`, which went on from this run's EMA at step 5,390, when
# validation had stopped rising.
#   fruitprom train training/recipes/tomato-pruned.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-light
start_from: tomato
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
steps: 7000
batch_size: 16
learning_rate: 0.001
validate_every: 1750
cached_photos: 4000
negative_share: 0.17
rendered_share: 0.15
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.35
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.05
close_up_every: 7
