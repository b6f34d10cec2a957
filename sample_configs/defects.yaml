# Inspection images with rare defects, labelled with boxes, polygons or masks.
copies: 5
transforms:
  - copy_paste: {count: [1, 3], scale: [0.8, 1.25], p: 0.8}   # add classes: [crack] to paste only those
  - flip
  - flip: {direction: vertical}
  - brightness: {factor: [0.85, 1.15]}
  - noise: {sigma: [1, 4], p: 0.3}
