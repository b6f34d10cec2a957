# Boxes, polygons, keypoints or masks, in YOLO, COCO, VOC, CSV or parallel folders.
copies: 5
labels: {min_visible: 0.2}   # an object with less than this left is dropped
transforms:
  - mosaic: {p: 0.3}
  - flip
  - rotate: {degrees: [-5, 5]}   # small, since a turned box grows loose
  - object_crop: {fraction: [0.6, 1], p: 0.5}
  - color_jitter
