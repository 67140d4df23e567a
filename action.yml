name: fpguard
description: Check that a profiler will get whole, named stacks from what this repository ships.
inputs:
  path:
    description: The file or folder to check.
    default: .
  fail-on:
    description: The lowest severity that fails the step, of error, warning and note.
    default: warning
  baseline:
    description: A baseline whose findings are left out.
    default: ""
  sarif-file:
    description: Where to write SARIF, in place of annotations.
    default: ""
runs:
  using: composite
  steps:
    - name: Install fpguard
      shell: bash
      run: cargo install --quiet --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fpguard"
    - name: Check
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        options=(--format github)
        [ -z "$SARIF_FILE" ] || options=(--format sarif --output-file "$SARIF_FILE")
        [ -z "$BASELINE" ] || options+=(--baseline "$BASELINE")
        "$RUNNER_TEMP/fpguard/bin/fpguard" check --fail-on "$FAIL_ON" "${options[@]}" -- "$TARGET"
