# Small images such as CIFAR-10's: shifts, flips, colour and a hole.
copies: 40
format: png   # JPEG blurs the colour of so small a picture
transforms:
  - pad: {pixels: 4, fill: reflect}
  - crop: {width: 32, height: 32}
  - flip
  - color_jitter: {brightness: [0.7, 1.3], contrast: [0.7, 1.3], saturation: [0.7, 1.3]}
  - cutout: {width: 10, height: 10, unit: pixels, fill: 120, p: 0.5}
