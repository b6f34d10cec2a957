copies: 5
seed: 42
format: jpg
transforms:
  - flip
  - rotate: {degrees: [-20, 20]}
  - shift: {x: [-0.1, 0.1], y: [-0.1, 0.1]}
  - zoom: {factor: [0.8, 1.2]}
  - crop: {fraction: 0.9}
  - brightness: {factor: [0.8, 1.2]}
  - noise: {sigma: [3, 12], p: 0.5}
  - blur: {sigma: [0.5, 1.5], p: 0.3}
