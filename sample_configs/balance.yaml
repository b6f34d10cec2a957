# Uneven classes: hold out a fifth of each, then bring the rest up to the size of the largest.
copies: 2   # of each image of the largest class; rarer classes get more
split: {val: 0.2}
balance: true
transforms:
  - flip
  - rotate: {degrees: [-15, 15]}
  - crop: {fraction: [0.8, 1]}
  - color_jitter
