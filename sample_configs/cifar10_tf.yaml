# TensorFlow's CIFAR-10 recipe: 24x24 crops, a central one for evaluation, each image standardised.
copies: 10
format: npy
transforms:
  - crop: {width: 24, height: 24}
  - flip
eval_transforms:
  - crop: {width: 24, height: 24, at: center}
normalize: {per_image_standardization: true}
