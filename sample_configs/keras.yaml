# The classic ImageDataGenerator settings for a small set of photos.
# `augcli init --from-keras` translates your own call.
copies: 5
fill: nearest
preprocess:
  - resize: {width: 150, height: 150}
transforms:
  - rotate: {degrees: [-40, 40]}
  - shift: {x: [-0.2, 0.2], y: [-0.2, 0.2]}
  - shear: {x: [-0.2, 0.2]}   # degrees, so the customary 0.2 does next to nothing
  - stretch: {x: [0.8, 1.2], y: [0.8, 1.2], inverse: true}
  - flip
# For floats of 0 to 1, as rescale=1./255 gave:
# normalize: {rescale: 1/255}
# format: npy
