#!/usr/bin/env bash
# Plants each bug in bugs/, or those named, in a copy of the code, and expects the simulation to catch it.
# A patch's name starts with the promise that it breaks. The copy and its build stay in $PLANT_DIR, if that is set.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
copy=${PLANT_DIR:-$(mktemp -d)}
[ -n "${PLANT_DIR:-}" ] || trap 'rm -rf "$copy"' EXIT
[ $# -gt 0 ] || set -- "$root"/dev/simulation/bugs/*.patch

mkdir -p "$copy"
tar -C "$root" -c core rules/policy rules/protocol dev/simulation vectors/runner Cargo.lock | tar -C "$copy" -xm
sed -e '/^members = \[/,/^\]/d' -e 's/^default-members.*/members = ["dev\/simulation"]/' "$root/Cargo.toml" >"$copy/Cargo.toml"
git init -q "$copy"
export CARGO_TARGET_DIR=$copy/target CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
export CARGO_PROFILE_RELEASE_OPT_LEVEL=2 CARGO_PROFILE_RELEASE_INCREMENTAL=true CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS=true

# A bug may break other promises too, and sooner. The search goes on past those, so that each check is seen to work.
first_breach() {
  local from=0 verdict
  while verdict=$("$CARGO_TARGET_DIR/release/simulate" "$from..1000" | tail -n 1); [[ $verdict =~ \(seed\ ([0-9]+)\)$ ]]; do
    grep -i "^broken promise $1:" <<<"$verdict" && return
    from=$((BASH_REMATCH[1] + 1))
  done
  return 1
}

missed=0
for patch in "$@"; do
  name=$(basename "$patch" .patch)
  git -C "$copy" apply <"$patch"
  cargo build --quiet --release --manifest-path "$copy/Cargo.toml"
  git -C "$copy" apply --reverse <"$patch"
  if verdict=$(first_breach "${name%%-*}"); then echo "caught $name: $verdict"; else echo "MISSED $name" && missed=1; fi
done
exit $missed
