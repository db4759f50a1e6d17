# The papers' baseline, with a score for each stage. It needs a GPU. For R18, add:
#   --set network=rtdetr-r18 --from coco:PekingU/rtdetr_v2_r18vd
# The papers give no schedule and no edges: these are RT-DETR's usual rates, and thirds.
network: rtdetr-r50
head: categorical
start_from: coco:PekingU/rtdetr_v2_r50vd
stages: [unripe, intermediate, ripe]
edges: [0.3333, 0.6667]
steps: 10000
batch_size: 16
crop_size: 640
learning_rate: 0.0001
backbone_rate: 0.1
weight_decay: 0.0001
mosaic_share: 0
paste_share: 0
cast_share: 0

# Every other setting is stated too, so that none of our own techniques can slip in.
use_defaults: false
input_size: 640
teachers: []
diameters: [0.012, 0.13]
classes: []
colour_labels: false
own_cuts: false
wrong_pick_limit: 0.05
licence: ""
credit: ""
freeze_stem: true
int8_share: 0.0
validate_every: 500
seed: 0
precision: "auto"
cached_photos: 1000
negative_share: 0
mine_after: 0.3
second_opinion_size: 64
second_opinion_lessons: 0
second_opinion_steps: 0
second_opinion_margin: 0
rendered_share: 0.0
rendered_images: 400
clutter_share: 0
tilt_share: 0.0
max_zoom: 1.7
distant_share: 0.0
close_up_every: 0
