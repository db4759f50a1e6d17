# The bundled `tomato-dense`. It goes on from the `tomato` of commit 524e930, whose recipes are there:
#   git show 524e930:fruitprom_ros/models/weights/tomato.safetensors > released-tomato.safetensors
#   fruitprom train training/recipes/tomato-dense.yaml --no-fruit NO_FRUIT \
#     --data LABORO --data TOMATOD --data PLANTFACTORY --data GREENHOUSE --other-crop STRAWBERRY
start_from: released-tomato.safetensors
classes: [tomato=unripe..ripe, peduncle=ignore]
colour_labels: true
own_cuts: true
wrong_pick_limit: 0.1
licence: CC BY-NC-SA 4.0
credit: >-
  Trained on Laboro Tomato (Laboro.AI Inc., CC BY-NC-SA 4.0), tomatOD (Tsironis, Bourou and
  Stentoumis 2020, CC BY-NC-SA 4.0), TomatoPlantfactoryDataset (Wu, Liu, Sun and Wang 2023, CC BY
  4.0) and Tomato Detection (andrewmvd, CC0). Its negatives were permissively licensed photographs
  with no fruit, and the Strawberry dataset for object detection (Pastell, Lemsalu and Bloch, CC
  BY 4.0).
steps: 3600
batch_size: 16
learning_rate: 0.001
validate_every: 1200
cached_photos: 4000
second_opinion_lessons: 120000
second_opinion_steps: 800
second_opinion_margin: 7
rendered_share: 0.08
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.45
tilt_share: 0.3
max_zoom: 2.2
close_up_every: 6
