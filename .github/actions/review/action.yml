name: Resound review
description: >-
  Gives pull requests the resound/check status and a comment with their rendered diff.
  It reads them as data: nothing of a pull request is checked out or run.

inputs:
  token:
    description: A token that may read contents, and write pull requests and statuses.
    default: ${{ github.token }}
  branch:
    description: The branch that config ships from.
    default: ${{ github.event.repository.default_branch }}
  dir:
    description: The folder of the repository that holds resound.hcl.
    default: .

runs:
  using: composite
  steps:
    # A version tag has a release. Any other ref is built, which takes minutes.
    - name: Download Resound
      id: download
      shell: bash
      run: |
        if [[ $REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
          bash "$GITHUB_ACTION_PATH/download.sh" "https://github.com/resound/resound/releases/download/$REF" "$REF" "$RUNNER_TEMP"
          echo done=true >>"$GITHUB_OUTPUT"
        fi
      env:
        REF: ${{ github.action_ref }}
    - uses: actions/setup-go@v5
      if: steps.download.outputs.done != 'true'
      with:
        go-version: "1.26"
        cache: false # it keys on files of the workspace, and there are none
    - name: Build Resound
      if: steps.download.outputs.done != 'true'
      shell: bash
      run: go -C "$GITHUB_ACTION_PATH/../../.." build -buildvcs=false -o "$RUNNER_TEMP/resound" ./cmd/resound
    - name: Review
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/review.sh" "$RUNNER_TEMP/resound"
      env:
        TOKEN: ${{ inputs.token }}
        RESOUND_BRANCH: ${{ inputs.branch }}
        RESOUND_DIR: ${{ inputs.dir }}
        RESOUND_PULL: ${{ github.event.pull_request.number }}
