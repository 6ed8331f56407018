#!/usr/bin/env bash
# Puts built programs, their libraries and the libraries' licences into a new folder that runs on other machines.
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$0")
# shellcheck source=tools/prepare.sh
source "$here/../prepare.sh"

PROGRAMS=(gridnode gridctl gridtop)
STATIC_PACKAGES=(libmsgpack-dev) # whose code is compiled into the programs
MOST_MB=50

(($# == 2)) || die "usage: assemble.sh BUILD-FOLDER NEW-FOLDER"
build=$1 folder=$2
command -v dpkg-query >/dev/null || die "the libraries' licences can only be collected on Debian or Ubuntu"

# With a merged /usr, dpkg knows a file by only one of its two paths.
package_of() {
    local real owner
    real=$(realpath "$1")
    owner=$(dpkg-query -S "$real" 2>/dev/null || dpkg-query -S "${real#/usr}" 2>/dev/null) ||
        die "$1 belongs to no package, so its licence is unknown"
    echo "${owner%%:*}"
}

# add_licence PACKAGE WHAT
add_licence() {
    cp "/usr/share/doc/$1/copyright" "$folder/licences/$1.txt"
    dpkg-query -W -f "$2\t$1.txt\t\${source:Package} \${source:Version}\n" "$1:$(dpkg --print-architecture)" \
        >>"$folder/licences/INDEX.txt"
}

# glibc_needed FILE...
glibc_needed() {
    objdump -p "$@" | sed -n 's/^ .* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1
}

mkdir "$folder" "$folder"/{libexec,lib,licences,vendors}
for program in "${PROGRAMS[@]}"; do
    strip --strip-debug -o "$folder/libexec/$program" "$build/$program"
    install -m 755 "$here/launcher.sh" "$folder/$program"
done
strip -o "$folder/libexec/sonames" "$build/src/job/formats/sonames"
echo libnvidia-opencl.so.1 >"$folder/vendors/nvidia.icd"

printf 'library\tlicence\tsource package in %s\n' "$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)" \
    >"$folder/licences/INDEX.txt"
needed=$(env -u LD_LIBRARY_PATH ldd "$folder"/libexec/* | awk '$2 == "=>" { print $1, $3 }' | sort -u)
while read -r name path; do
    [[ -f $path ]] || die "the programs need $name, which is not installed"
    package=$(package_of "$path")
    # glibc's parts work only with each other and with their own loader, and a device's driver needs the machine's.
    [[ $package != libc6 ]] || continue
    # libnetcdf links libxml2, which brings over 30 MB of ICU.
    [[ $name != libxml2* && $name != libicu* ]] || continue
    install -D -m 644 "$path" "$folder/lib/$name/$name"
    add_licence "$package" "$name"
done <<<"$needed"
for package in "${STATIC_PACKAGES[@]}"; do
    add_licence "$package" "(in the programs)"
done
cp -rL /usr/share/common-licenses "$folder/licences" # the others refer to these

glibc=$(glibc_needed "$folder"/libexec/* "$folder"/lib/*/*)
mapfile -t all_but_cxx < <(find "$folder"/{libexec,lib} -type f ! -name 'libstdc++*')
glibc_with_cxx=$(glibc_needed "${all_but_cxx[@]}")
cat >"$folder/README.txt" <<END
$("$build/gridnode" --version), for $(uname -m) Linux

    ./gridctl selftest      checks the bits and the speed of each OpenCL device

It needs /bin/sh, the device's OpenCL driver, and glibc $glibc_with_cxx or later.
On a machine without libstdc++ it needs glibc $glibc.
Input files in NetCDF's classic formats need the machine's libxml2.

A library in lib is used only if the machine's own is missing or too old.
licences/INDEX.txt gives each one's licence and source package.
END

size_mb=$(du -s --apparent-size --block-size=MB "$folder" | cut -d M -f 1)
((size_mb < MOST_MB)) || die "$folder takes $size_mb MB, and should take under $MOST_MB"
echo "$size_mb MB; needs glibc $glibc_with_cxx, or $glibc on a machine without libstdc++" >&2
