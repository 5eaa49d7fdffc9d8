name: tools
description: Python and micromamba
inputs:
  python:
    description: the version of Python
    default: "3.11"
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with: {python-version: "${{ inputs.python }}"}
    - uses: mamba-org/setup-micromamba@v2
