# Photos with several labels each, in a CSV of one-hot columns or comma lists.
#   augcli run spec.yaml labels.csv out/
# OUT gets the same CSV with a row per copy. The steps are mild, since a hard crop can cut a label's subject out.
copies: 4
keep_originals: true
# csv: {image_column: Filenames}   # only if the column is not found
preprocess:
  - resize: {width: 256, height: 256}
transforms:
  - flip
  - rotate: {degrees: [-10, 10]}
  - crop: {fraction: [0.9, 1]}
  - color_jitter
