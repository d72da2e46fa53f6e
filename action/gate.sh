#!/usr/bin/env bash
# Runs the gate once, for the log, the job summary, SARIF and a page, and exits as it did.
set -euo pipefail

refuse() {
  echo "::error title=leastwise::$1"
  echo "exit-code=2" >>"$GITHUB_OUTPUT"
  exit 2
}

case $INPUT_COMMAND in
check) arguments=(check) ;;
"authz test") arguments=(authz test) ;;
"authz diff") arguments=(authz diff) ;;
*) refuse "The input 'command' must be 'check', 'authz diff' or 'authz test'." ;;
esac

if [[ $INPUT_COMMAND == "authz test" && -n $INPUT_GIT_REF$INPUT_BASELINE ]]; then
  refuse "'authz test' compares nothing, so it takes neither 'git-ref' nor 'baseline'."
fi

if [[ $INPUT_COMMAND != check && $INPUT_ALL_FINDINGS == true ]]; then
  refuse "The input 'all-findings' applies only to 'check'."
fi
if [[ $INPUT_ALL_FINDINGS != true && $INPUT_ALL_FINDINGS != false ]]; then
  refuse "The input 'all-findings' must be 'true' or 'false'."
fi

ref=$INPUT_GIT_REF
if [[ $INPUT_COMMAND != "authz test" && -z $ref$INPUT_BASELINE ]]; then
  ref=$PULL_REQUEST_BASE
  if [[ -z $ref && $INPUT_COMMAND == "authz diff" ]]; then
    refuse "Outside a pull request, 'authz diff' needs the input 'git-ref' or 'baseline'."
  fi
  # GitHub tests a merge of the pull request into its base branch, which can be newer than the base that the event
  # names. The parents come from the commit's header, since a shallow clone hides them from `rev-parse`.
  if [[ -n $PULL_REQUEST_HEAD ]]; then
    read -r first_parent second_parent _ <<<"$(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | tr '\n' ' ')"
    if [[ $(git rev-parse HEAD) == "$GITHUB_SHA" && $second_parent == "$PULL_REQUEST_HEAD" ]]; then
      ref=$first_parent
    elif [[ $GITHUB_EVENT_NAME == pull_request_target && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
      refuse "Under 'pull_request_target' the checkout does not hold the pull request. Use 'pull_request'."
    fi
  fi
fi

is_shallow() { [[ $(git rev-parse --is-shallow-repository) == true ]]; }
fetch() { git fetch --quiet --no-tags "$@" 2>/dev/null; }

# A checkout usually holds one commit, and no other branch.
if [[ -n $ref ]]; then
  if ! commit=$(git rev-parse --quiet --verify --end-of-options "$ref^{commit}"); then
    depth=
    if is_shallow; then depth=--depth=1; fi
    # A name with a colon or a star would be a refspec, which writes to the checkout's own refs.
    if ! git check-ref-format "refs/heads/$ref" || ! fetch ${depth:+"$depth"} --end-of-options origin "${ref#origin/}"; then
      refuse "Cannot fetch the commit to compare with. Check 'git-ref', or check out with 'fetch-depth: 0'."
    fi
    commit=$(git rev-parse 'FETCH_HEAD^{commit}')
    ref=$commit
  fi
  # Without the merge base, leastwise warns and compares with the commit itself.
  for depth in --deepen=1 --deepen=100 --unshallow; do
    if ! is_shallow || git merge-base "$commit" HEAD >/dev/null; then break; fi
    fetch "$depth" origin "$commit" "$(git rev-parse HEAD)" || break
  done
fi

arguments+=(
  ${ref:+"--git-ref=$ref"}
  ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"}
  ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"}
  ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"}
)
if [[ $INPUT_ALL_FINDINGS == true ]]; then
  arguments+=(--all-findings)
fi
# Other words are skipped, so that the input can be a list of labels.
read -r -d '' -a words <<<"${INPUT_ACCEPT//,/ }" || true
for word in ${words[@]+"${words[@]}"}; do
  if [[ $word == LW-* && -n $ref$INPUT_BASELINE ]]; then arguments+=("--accept=$word"); fi
done
reports=$(mktemp -d "$RUNNER_TEMP/leastwise.XXXXXX")

# The report quotes the repository, whose text must not be taken for commands to the runner.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
code=0
"$LEASTWISE" "${arguments[@]}" --also "$reports/summary.md" --also "$reports/leastwise.sarif" \
  --html "$reports/leastwise.html" 2>&1 || code=$?
echo "::$token::"

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [[ -f $reports/summary.md ]]; then
  cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"
  printf 'sarif-file=%s\nhtml-file=%s\n' "$reports/leastwise.sarif" "$reports/leastwise.html" >>"$GITHUB_OUTPUT"
  # Code scanning ignores `suppressions`, and would open an alert for each waived or accepted finding.
  if ! jq '.runs[].results |= map(select(.suppressions == null))' "$reports/leastwise.sarif" >"$reports/upload.sarif" 2>/dev/null; then
    cp "$reports/leastwise.sarif" "$reports/upload.sarif"
  fi
  echo "upload-file=$reports/upload.sarif" >>"$GITHUB_OUTPUT"
else
  echo "**leastwise $INPUT_COMMAND checked nothing** (exit code $code). The log has the cause." >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
