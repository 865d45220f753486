- id: labelscan
  name: labelscan
  description: Checks the label files of a commit. Give the classes in `args`, or in [tool.labelscan].
  # The commit's files are not the dataset, so they must not replace its cache or meet its baseline.
  entry: labelscan scan --cache= --baseline=
  language: python
  require_serial: true
  # Files that are named like labels, or lie in such a folder. Photographs must not be passed.
  files: |
    (?ix) (?:^|[/_.-]) (?:masks?|labels?(?:tr|ts)?|annotations?|ann_dir|gt|gtfine|seg|segmentation(?:class|s)?)
    (?:[/_.-].*)? \.(?:png|tiff?|gif|bmp|webp|nii|nii\.gz|nrrd|mha|npy|npz|txt|csv)$
  exclude: |
    (?ix) (?:^|/) (?:images?(?:tr|ts)?|img_dir|docs?)/[^/]*$ | (?:^|/)(?:classes|readme|labelmap|label_names)\.txt$
    | _(?:color|instanceIds)\.png$
