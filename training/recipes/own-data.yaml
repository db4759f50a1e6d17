# For commercial use: only your own photographs and an ImageNet backbone, so nothing of the
# bundled weights' non-commercial licence carries over. Set the stages of your crop.
#   fruitprom train training/recipes/own-data.yaml --data YOUR_DATASET
network: dense
head: interval
start_from: imagenet
stages: [unripe, half_ripe, ripe]
edges: [0.3, 0.9]
steps: 6000
validate_every: 500
