# The teacher of tomato.yaml. It needs a GPU.
#   fruitprom train training/recipes/tomato-teacher.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
network: dense-large
steps: 2447
validate_every: 2447
batch_size: 32
learning_rate: 0.0015
backbone_rate: 0.1
rendered_share: 0.15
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
licence: CC BY-NC-SA 4.0
credit: >-
  Trained on Laboro Tomato (Laboro.AI Inc., CC BY-NC-SA 4.0), tomatOD (Tsironis, Bourou and
  Stentoumis 2020, CC BY-NC-SA 4.0), TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023, CC BY
  4.0) and Tomato Detection (andrewmvd, CC0). Its negatives were permissively licensed photographs
  with no fruit, and the Strawberry dataset for object detection (Pastell, Lemsalu and Bloch, CC
  BY 4.0).
