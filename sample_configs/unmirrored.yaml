# Pictures that a mirror would make wrong: digits, signs, and those with captions or keypoints.
copies: 5
fill: nearest   # a reflection is a mirror too
transforms:
  - rotate: {degrees: [-10, 10]}
  - shift: {x: [-0.06, 0.06], y: [-0.06, 0.06]}
  - zoom: {factor: [0.9, 1.1]}
  - brightness: {factor: [0.8, 1.2]}
  - contrast: {factor: [0.8, 1.2]}
