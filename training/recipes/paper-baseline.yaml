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
