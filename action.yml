name: leastwise
description: Fail when agent settings are risky, or when a change to an authorizer newly allows something
branding:
  icon: shield
  color: blue

inputs:
  command:
    description: "`check`, `authz diff` or `authz test`"
    default: check
  git-ref:
    description: The commit, branch or tag to compare with. The default is the base of the pull request or merge group
  baseline:
    description: A settings file or an `authz` snapshot to compare with, in place of `git-ref`
  fail-on:
    description: For `check`, the least severity that fails. The default is `high`
  accept:
    description: The `LW-` ids of reviewed changes, separated by commas or whitespace. Other words are skipped
  all-findings:
    description: For `check`, whether findings that the base already has fail too
    default: "false"
  config:
    description: The configuration, if it is not `leastwise.toml` or `permissiondiff.yaml`
  working-directory:
    description: The project's directory
    default: .
  upload-sarif:
    description: "Whether to send the findings to code scanning, which needs `security-events: write`"
    default: "false"

outputs:
  exit-code:
    description: 0 if the gate passed, 1 if it failed, 2 for bad input and 3 if it could not be evaluated
    value: ${{ steps.gate.outputs.exit-code }}
  sarif-file:
    description: The findings as SARIF, if there was a report
    value: ${{ steps.gate.outputs.sarif-file }}
  html-file:
    description: The report as a page, if there was one
    value: ${{ steps.gate.outputs.html-file }}

# Inputs reach the scripts only as environment variables, so that no input can become code.
runs:
  using: composite
  steps:
    - name: Look for leastwise
      id: find
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" find
      env:
        INPUT_COMMAND: ${{ inputs.command }}

    - name: Restore an earlier build
      id: cache
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.directory }}

    - name: Build leastwise
      id: build
      if: steps.find.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" build
      env:
        INPUT_COMMAND: ${{ inputs.command }}

    # Saved here, because a job whose gate fails would save nothing at its end.
    - name: Keep the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.directory }}

    - name: Run the gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/gate.sh"
      env:
        LEASTWISE: ${{ steps.find.outputs.program }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_GIT_REF: ${{ inputs.git-ref }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_ALL_FINDINGS: ${{ inputs.all-findings }}
        INPUT_CONFIG: ${{ inputs.config }}

    - name: Upload the findings
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.gate.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.gate.outputs.upload-file }}
        category: leastwise ${{ inputs.command }} ${{ inputs.working-directory }}
