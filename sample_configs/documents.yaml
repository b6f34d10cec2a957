# Scanned or photographed pages. No flips, since text has a direction.
copies: 5
fill: 255   # white paper around a turned page
transforms:
  - rotate: {degrees: [-3, 3]}
  - perspective: {amount: 0.03, p: 0.5}
  - zoom: {factor: [0.9, 1]}   # never larger, so that no line is cut off
  - contrast: {factor: [0.7, 1.2]}
  - white_balance: {warmth: [-0.03, 0.08], p: 0.5}
  - one_of:
      p: 0.6
      steps:
        - blur: {sigma: [0.4, 1]}
        - motion_blur: {length: [2, 4]}
        - downscale: {factor: [0.6, 0.9]}
  - salt_pepper: {fraction: [0.0005, 0.003], p: 0.3}
  - jpeg: {quality: [40, 90], p: 0.5}
