# ZCA whitening for small images, fitted on the training sources and saved in OUT.
copies: 2
format: npy
preprocess:
  - resize: {width: 32, height: 32}
transforms:
  - flip
  - shift: {x: [-0.1, 0.1], y: [-0.1, 0.1], whole_pixels: true}
normalize: {rescale: 1/255, zca: true, zca_epsilon: 0.1}
