site_name: RDD-YOLO
site_description: Road-damage detection, from training to a repair programme
use_directory_urls: false  # so that the built site opens from disk

theme:
  name: material
  font: false  # the default would be fetched from Google
  icon:
    logo: material/road-variant
  palette:
    primary: blue grey
    accent: deep orange
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - how-to/install.md
  - Tutorials:
      - tutorials/first_survey.md
      - tutorials/new_block.md
  - Survey roads:
      - how-to/survey.md
      - how-to/app.md
      - how-to/review.md
      - how-to/streets.md
      - how-to/town.md
      - how-to/plan.md
      - how-to/worklist.md
  - Work with models:
      - how-to/predict.md
      - how-to/data.md
      - how-to/training.md
      - how-to/scoring.md
      - how-to/studies.md
      - how-to/explain.md
      - how-to/export.md
  - Reference:
      - reference/commands.md
      - Surveys:
          - reference/survey_method.md
          - reference/survey_files.md
          - reference/report.md
          - reference/rating.md
          - reference/size.md
          - reference/pictures.md
      - Models:
          - reference/configs.md
          - reference/python.md
          - reference/zoo.md
          - reference/papers.md
          - reference/surface.md
      - reference/code.md
  - Figures:
      - Model card: model_card.md
      - measurements.md
