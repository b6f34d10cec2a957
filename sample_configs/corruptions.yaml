# A test set at five strengths: copy 0 is the mildest, and copy 4 the worst. Give it the folder of test images.
copies: 5
format: png   # so that saving adds no damage of its own
transforms:
  - one_of:   # keep just one of these to measure it alone
      - noise: {sigma: {each: [10, 20, 35, 50, 70]}}
      - shot_noise: {photons: {each: [200, 60, 25, 12, 5]}}
      - salt_pepper: {fraction: {each: [0.01, 0.03, 0.06, 0.1, 0.17]}}
      - defocus: {radius: {each: [2, 3, 4, 6, 8]}}
      - motion_blur: {length: {each: [5, 9, 13, 18, 25]}}
      - fog: {density: {each: [0.3, 0.45, 0.6, 0.7, 0.8]}}
      - rain: {amount: {each: [0.2, 0.4, 0.6, 0.8, 1]}}
      - snow: {amount: {each: [0.2, 0.4, 0.6, 0.8, 1]}}
      - brightness: {factor: {each: [1.2, 1.4, 1.7, 2, 2.5]}}
      - contrast: {factor: {each: [0.5, 0.4, 0.3, 0.2, 0.1]}}
      - downscale: {factor: {each: [0.6, 0.5, 0.4, 0.3, 0.25]}}
      - jpeg: {quality: {each: [25, 18, 15, 10, 7]}}
