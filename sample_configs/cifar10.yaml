# Small images such as CIFAR-10's: shifts, flips and a hole.
copies: 50
format: png   # JPEG blurs the colour of so small a picture
transforms:
  - pad: {pixels: 4, fill: reflect}
  - crop: {width: 32, height: 32}
  - flip
