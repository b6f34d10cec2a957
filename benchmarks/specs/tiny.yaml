copies: 5
format: jpg
transforms:
  - pad: {pixels: 4}
  - crop: {width: 32, height: 32}
  - flip
