# Images with masks. What a move uncovers is filled by reflection, so the masks need no value for it.
copies: 5
transforms:
  - flip
  - rotate: {degrees: [-15, 15]}
  - zoom: {factor: [0.8, 1.3]}
  - shift: {x: [-0.1, 0.1], y: [-0.1, 0.1]}
  - color_jitter
  - blur: {sigma: [0.3, 1], p: 0.2}
