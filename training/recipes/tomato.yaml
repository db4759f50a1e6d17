# A tomato model from Laboro Tomato, tomatOD and TomatoPlantfactoryDataset. Three of these teach
# the bundled one: see tomato-pupil.yaml.
#   fruitprom train training/recipes/tomato.yaml --data LABORO --data TOMATOD --data PLANTFACTORY
network: dense
head: interval
input_size: 640
start_from: imagenet
stages: [unripe, half_ripe, ripe]
edges: [0.3, 0.9]
steps: 9000
batch_size: 32
crop_size: 320
learning_rate: 0.002
validate_every: 1000
rendered_share: 0.08
mosaic_share: 0.5
paste_share: 0.5
clutter_share: 0.5
max_zoom: 2
licence: CC BY-NC-SA 4.0
credit: >-
  Trained on Laboro Tomato (Laboro.AI Inc., CC BY-NC-SA 4.0), tomatOD (Tsironis, Bourou and
  Stentoumis 2020, CC BY-NC-SA 4.0) and TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023,
  CC BY 4.0).
