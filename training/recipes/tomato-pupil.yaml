# The bundled model. First train tomato.yaml three times, with other seeds, into runs/teacher1 to 3.
#   fruitprom train training/recipes/tomato-pupil.yaml --data LABORO --data TOMATOD --data PLANTFACTORY
start_from: runs/teacher3/model.safetensors
teachers:
  - runs/teacher1/model.safetensors
  - runs/teacher2/model.safetensors
  - runs/teacher3/model.safetensors
steps: 4000
learning_rate: 0.0015
validate_every: 1000
seed: 1
rendered_share: 0.1
mosaic_share: 0.4
paste_share: 0.4
clutter_share: 0.6
max_zoom: 2
