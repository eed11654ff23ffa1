#!/bin/sh
# Packs the crate's dependencies into src/rust, so that the next tarball installs offline.
set -eu
package=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$package/tools/crates.sh" > "$scratch/compiled"
cargo vendor --quiet --locked --versioned-dirs --respect-source-config \
  --manifest-path "$package/../Cargo.toml" "$scratch/vendor"

# Whole, the crates are several times the size that a package may have. Cargo wants every manifest
# of the lock file, and checks only the files that the list of checksums names.
for crate in "$scratch"/vendor/*; do
  cd "$crate"
  if grep -qxF "${crate##*/}" "$scratch/compiled"; then
    # Examples stay, as winnow includes one, and so do the folders of tests, which cbindgen lists.
    find . -path '*/tests/*' ! -type d -exec rm {} +
    rm -rf examples/data test_data benches .github Cargo.lock Cargo.toml.orig CHANGELOG.md
    find . -type f \( -name '*.png' -o -name '*.pdf' -o -name '*.h5' \) -exec rm {} +
  else
    find . ! -name . -prune ! -name Cargo.toml ! -name .cargo-checksum.json -exec rm -rf {} +
    mkdir src
    touch src/lib.rs
  fi
  checksum=$(grep -o '"package":"[0-9a-f]*"' .cargo-checksum.json)
  echo "{\"files\":{},$checksum}" > .cargo-checksum.json
done

# drop_unused CRATE FOLDER PATTERN LEVELS: removes the folders of bindings whose features are off.
# A feature is named after these levels of its folder's path.
drop_unused() {
  (cd "$package/.." && cargo tree --quiet --locked --package omikin-c --target all \
    --edges normal,build --prefix none --format '{p} {f}') |
    sed -n "s/^$1 v[^ ]* \([^ ]*\).*/\1/p" | tr ', ' '\n' > "$scratch/features"
  for folder in "$scratch"/vendor/"$1"-*/"$2"; do
    cd "$folder"
    find . -depth -type d -path "$3" | while read -r own; do
      feature=$(echo "${own#./}" | cut -d / -f "$4" | tr / _)
      grep -qxF "$feature" "$scratch/features" || rm -rf "$own"
    done
  done
}
drop_unused windows-sys src/Windows './*' 1-
drop_unused cudarc src './cu*' 1
find "$scratch"/vendor/linux-raw-sys-*/src/* -prune -type d ! -name x86_64 ! -name aarch64 \
  -exec rm -r {} +

cd "$scratch"
tar -cf vendor.tar vendor
xz -9 --stdout vendor.tar > "$package/src/rust/vendor.tar.xz"
