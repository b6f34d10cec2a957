copies: 5
format: jpg
transforms:
  - resized_crop: {width: 224, height: 224}
  - flip
  - color_jitter: {brightness: [0.6, 1.4], contrast: [0.6, 1.4], saturation: [0.6, 1.4], hue: [-36, 36]}
