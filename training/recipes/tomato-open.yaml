# The bundled `tomato-open`, from data that allows commercial use.
#   fruitprom train training/recipes/tomato-open.yaml --no-fruit NO_FRUIT \
#     --data GREENHOUSE --data PLANTFACTORY --other-crop STRAWBERRY
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
licence: CC BY 4.0
credit: >-
  Trained on Tomato Detection (andrewmvd, CC0), with maturity model-labelled by colour, and
  TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023, CC BY 4.0). Its negatives were
  permissively licensed photographs with no fruit, and the Strawberry dataset for object detection
  (Pastell, Lemsalu and Bloch, CC BY 4.0).
steps: 2400
batch_size: 16
validate_every: 1200
cached_photos: 4000
rendered_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
close_up_every: 6
