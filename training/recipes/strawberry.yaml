# The bundled `strawberry`, from data that allows commercial use.
#   fruitprom train training/recipes/strawberry.yaml --no-fruit NO_FRUIT \
#     --data STRAWBERRY --other-crop GREENHOUSE --other-crop PLANTFACTORY
start_from: tomato-open
stages: [unripe, ripe]
edges: [0.75]
diameters: [0.008, 0.07]
classes: [tomato=unripe..ripe, peduncle=ignore]
wrong_pick_limit: 0.1
licence: CC BY 4.0
credit: >-
  Trained on the Strawberry dataset for object detection (Pastell, Lemsalu and Bloch, CC BY 4.0).
  Its negatives were permissively licensed photographs with no fruit, and Tomato Detection
  (andrewmvd, CC0) and TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023, CC BY 4.0).
steps: 1800
batch_size: 16
validate_every: 900
cached_photos: 4000
negative_share: 0.25
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
close_up_every: 6
