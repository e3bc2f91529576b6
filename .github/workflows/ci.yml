name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # The Wine recipe is Debian's.
    container: python:3.15-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "26"
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - uses: actions/setup-node@v5
        with:
          node-version: "26"
      - run: python -m pip install -c constraints.txt -e ".[dev]"
      - name: Test, with the in-box compiler and the .NET Framework
        run: python -m pytest -n 2 --dist loadfile --ignore tests/integration/windows
      - name: Build the set-up ZIP
        env:
          NWD_MCP_STAMP_FEED: ${{ github.ref_type == 'tag' && format('{0}/repos/{1}/releases', github.api_url, github.repository) || '' }}
        run: python scripts/build_setup_zip.py --python "$(python -c 'import sys; print(sys.base_prefix)')"
      - name: Install, upgrade, roll back and uninstall from the ZIP
        env:
          NWD_TEST_SETUP: ${{ runner.temp }}\setup
        run: |
          python -m zipfile -e dist/*.zip "$NWD_TEST_SETUP"
          python -m pytest tests/integration/windows
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: setup-zip
          path: dist/*.zip*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [linux, windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: setup-zip
      - name: Publish a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # The file is there only if the tag names the version.
        run: |
          zip="nwd-mcp-${GITHUB_REF_NAME#v}-win-x64.zip"
          sha256sum --check "$zip.sha256"
          gh release create "$GITHUB_REF_NAME" "$zip" "$zip.sha256" --draft --verify-tag --generate-notes
