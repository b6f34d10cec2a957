# Satellite and scientific images with any bands, signed values or floats. It has no step that needs a colour.
copies: 8
transforms:
  - rotate90
  - flip
  - zoom: {factor: [1, 1.3], p: 0.5}
  - brightness: {factor: [0.9, 1.1], p: 0.5}   # floats and signed values need levels: [BLACK, WHITE] for this
