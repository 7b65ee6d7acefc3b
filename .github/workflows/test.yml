name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install OpenMP for XGBoost
        if: runner.os == 'macOS'
        run: brew install libomp
      - name: Lint and run every test
        if: runner.os == 'Linux'
        run: .ci/run
      - name: Run the fast tests
        if: runner.os != 'Linux'
        run: python tasks.py quick
      - name: Run the demo, the UI and the workbench
        run: .venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}/python -m harness.smoke
        shell: bash
