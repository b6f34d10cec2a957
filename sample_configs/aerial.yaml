# Large aerial, satellite and microscope images, which have no up or down, cut into tiles.
copies: 4
tile: {width: 640, height: 640, overlap: 0.2}   # with objects or masks, add keep_empty: 0.1 to thin out bare tiles
transforms:
  - rotate90
  - flip
  - zoom: {factor: [1, 1.3], p: 0.5}
  - color_jitter: {brightness: [0.8, 1.2], contrast: [0.8, 1.2], saturation: [0.8, 1.2]}
  - gamma: {gamma: [0.8, 1.25], p: 0.5}
  - blur: {sigma: [0.3, 0.8], p: 0.2}
