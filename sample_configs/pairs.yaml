# An image and its target, as for denoising, super-resolution or depth. No step resamples, which would soften the noise.
copies: 8
transforms:
  - flip
  - crop: {fraction: [0.7, 1], keep_size: false}   # or give a patch's width and height
