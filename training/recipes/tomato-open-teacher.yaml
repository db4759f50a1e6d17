# The teacher of tomato-open.yaml. It needs a GPU.
#   fruitprom train training/recipes/tomato-open-teacher.yaml --no-fruit NO_FRUIT \
#     --data GREENHOUSE --data PLANTFACTORY --other-crop STRAWBERRY
network: dense-large
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
licence: CC BY 4.0
credit: >-
  Trained on Tomato Detection (andrewmvd, CC0), with maturity model-labelled by colour, and
  TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023, CC BY 4.0). Its negatives were
  permissively licensed photographs with no fruit, and the Strawberry dataset for object detection
  (Pastell, Lemsalu and Bloch, CC BY 4.0).
steps: 2000
validate_every: 2000
batch_size: 32
learning_rate: 0.0015
backbone_rate: 0.1
negative_share: 0.25
rendered_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
distant_share: 0.08
close_up_every: 4
cached_photos: 4000
