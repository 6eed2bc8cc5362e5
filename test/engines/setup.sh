#!/usr/bin/env bash
# Puts the versions of Node that `npm run test:engines` needs into TARGET/node22 and so on. Then set NIBBLEKIT_MODELS=TARGET.
set -euo pipefail
target=${1:?usage: test/engines/setup.sh TARGET}

for version in 22 24 26; do
  [ -x "$target/node$version/bin/node" ] ||
    micromamba create --yes --quiet --prefix "$target/node$version" --override-channels --channel conda-forge "nodejs=$version"
done
