# Aerial, satellite and microscope images, which have no up or down.
copies: 8
transforms:
  - rotate90
  - flip
  - zoom: {factor: [1, 1.3], p: 0.5}
  - color_jitter: {brightness: [0.8, 1.2], contrast: [0.8, 1.2], saturation: [0.8, 1.2]}
  - gamma: {gamma: [0.8, 1.25], p: 0.5}
  - blur: {sigma: [0.3, 0.8], p: 0.2}
