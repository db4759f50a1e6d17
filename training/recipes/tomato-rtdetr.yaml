# The bundled RT-DETRv2. It learnt on the frozen backbone of an earlier `tomato`, whose licence and
# credit it inherits, so this recipe gives a like model and not the same one. Only its second
# opinion saw negatives: that was trained afterwards, with the data and settings of tomato.yaml.
#   fruitprom train training/recipes/tomato-rtdetr.yaml --data LABORO --data TOMATOD --data PLANTFACTORY
network: rtdetr-small
head: interval
start_from: tomato
backbone_rate: 0
steps: 3000
batch_size: 16
crop_size: 320
learning_rate: 0.001
weight_decay: 0.01
validate_every: 750
rendered_share: 0.1
clutter_share: 0
