# conda env create -f environment.yml
name: postmortem
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - jupyterlab>=4.5
  - pandas>=3.0
  - plotly>=7.1
  - ipywidgets>=8.1
  - pip
  # The rest comes with the package: conda-forge lacks some of it on Arm.
  - pip:
      - --editable .
