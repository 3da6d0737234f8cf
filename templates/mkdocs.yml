# The settings of every site that auditfolio builds. `auditfolio render` adds the study's title and
# navigation, and the two folders under its --out.
site_name: auditfolio
strict: true
# Links that end in .html work from disk and under any sub-path.
use_directory_urls: false

theme:
  name: material
  # No request to Google Fonts.
  font: false
  icon:
    logo: material/scale-balance
  features: [navigation.tabs, navigation.sections, navigation.indexes, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to the light theme}

plugins:
  # Brackets and quotation marks are not part of a word, as in "(ATE)".
  - search: {separator: '[\s\-,:()"“”]+'}
  # With this and the polyfill, search also works from disk.
  - offline
extra:
  polyfills: [assets/iframe-worker.js]

extra_css: [assets/site.css]
extra_javascript: [assets/page.js, assets/charts.js, assets/pictures.js]

markdown_extensions:
  - admonition
  - pymdownx.details
  - pymdownx.superfences
  - pymdownx.blocks.details
  - pymdownx.blocks.tab:
      alternate_style: true
  - toc:
      permalink: true
      toc_depth: 2
