name: test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/tools
      - run: CMAKE_PREFIX_PATH=$(scripts/fetch-onnxruntime) EXTRA=test-all scripts/test -q -n auto

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with: {name: sdist, path: dist/*.tar.gz}

  linux-and-macos-wheels:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/tools
      - run: scripts/fetch-onnxruntime && pipx run cibuildwheel==4.4.0
      - uses: actions/upload-artifact@v4
        with: {name: "wheels-${{ matrix.runner }}", path: wheelhouse/*.whl}

  windows-wheels:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/tools
        with: {python: "${{ matrix.python }}"}
      - run: sudo apt-get update && sudo apt-get install -y g++-mingw-w64-x86-64-posix wine
      - run: python -m pip install "pip>=25.1" && pip install --group build && scripts/check-windows
      - uses: actions/upload-artifact@v4
        with: {name: "wheels-windows-${{ matrix.python }}", path: build/win-64/wheel/*.whl}
