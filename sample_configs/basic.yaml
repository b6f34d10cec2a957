# The eight basic steps, for ordinary photos.
#   augcli preview spec.yaml photos/ -o sheet.png
#   augcli run spec.yaml photos/ out/
# A number is exact, [low, high] is a random value in that range, and p is a step's chance.
# `augcli transforms` lists every step.
copies: 5     # per image
seed: 42      # the same seed gives the same files
prefix: aug   # photos/cat/a.jpg gives out/cat/aug_a_0.jpg
quality: 95   # for JPEG and WebP; each copy has its source's format
transforms:
  - flip: {direction: horizontal, p: 0.5}
  - rotate: {degrees: [-20, 20]}
  - shift: {x: [-0.1, 0.1], y: [-0.1, 0.1]}   # fractions of the size
  - zoom: {factor: [0.8, 1.2]}                # above 1 enlarges
  - crop: {fraction: 0.9}                     # scaled back to the size it had
  - brightness: {factor: [0.8, 1.2]}
  - noise: {sigma: [3, 12], p: 0.5}           # in levels of 0 to 255
  - blur: {sigma: [0.5, 1.5], p: 0.3}         # in pixels
