Import:
  - configs/metafile.yml
