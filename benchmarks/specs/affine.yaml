copies: 5
format: jpg
transforms:
  - flip
  - rotate: {degrees: [-20, 20]}
  - shift: {x: [-0.1, 0.1], y: [-0.1, 0.1]}
  - zoom: {factor: [0.8, 1.2]}
  - shear: {x: [-10, 10]}
  - brightness: {factor: [0.8, 1.2]}
