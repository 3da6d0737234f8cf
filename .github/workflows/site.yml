name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      study:
        description: The study to publish. "default" is the repository variable STUDY, or else demo.
        type: choice
        options: [default, demo, dsc180b, interpretability]
        default: default

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

env:
  STUDY: ${{ inputs.study != 'default' && inputs.study || vars.STUDY || 'demo' }}
  # PyTorch's build for CPUs is gigabytes smaller.
  PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      # Any pull request can read a cache, so it holds only what the site publishes: no table and no model.
      # Each artifact carries a key of all its inputs, so an older cache is safe to start from.
      - name: Keep the artifacts
        uses: actions/cache@v5
        with:
          path: build/artifacts
          key: artifacts-${{ env.STUDY }}-${{ github.sha }}
          restore-keys: artifacts-${{ env.STUDY }}-
      - run: make site
        env:
          AUDITFOLIO_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          KAGGLE_API_TOKEN: ${{ secrets.KAGGLE_API_TOKEN }}
          KAGGLE_USERNAME: ${{ secrets.KAGGLE_USERNAME }}
          KAGGLE_KEY: ${{ secrets.KAGGLE_KEY }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/site

  deploy:
    needs: build
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
