#!/bin/bash
# Takes the release at the URL $1, whose version is $2, and leaves its `resound` in the folder $3.
set -euo pipefail

case $RUNNER_OS/$RUNNER_ARCH in
Linux/X64) arch=amd64 ;;
Linux/ARM64) arch=arm64 ;;
*) echo "a release of this Action needs a Linux runner on X64 or ARM64" >&2 && exit 1 ;;
esac
top=resound_${2#v}_linux_$arch

cd "$3"
curl --fail --silent --show-error --location --retry 3 --remote-name-all "$1/$top.tar.gz" "$1/SHA256SUMS"
grep -F " $top.tar.gz" SHA256SUMS | sha256sum --check
tar -xzf "$top.tar.gz" --strip-components=1 "$top/resound"
