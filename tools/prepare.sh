# shellcheck shell=bash
# What the scripts in tools share: the packages that the project needs, and how it is built.

BUILD_PACKAGES=(
    build-essential meson ninja-build pkg-config libzmq3-dev libczmq-dev libmsgpack-dev ocl-icd-opencl-dev
    pocl-opencl-icd libyaml-dev libsodium-dev libxxhash-dev libjansson-dev libpng-dev libncurses-dev
    libseccomp-dev libsystemd-dev zlib1g-dev libmicrohttpd-dev libcsv-dev libunistring-dev libblosc-dev
    libzip-dev libhdf5-dev libnetcdf-dev python3-venv
)
TEST_PACKAGES=(
    check python3-numpy python3-pytest python3-pytest-xdist python3-yaml python3-mpmath
    python3-h5py python3-netcdf4
    shellcheck mypy iproute2 nftables libfaketime procps tmux dbus
    slurmctld slurmd slurm-client openssh-client dropbear-bin
    libopenmpi-dev openmpi-bin clang-15 libclc-15
)
# Debian 13 has none of these. Other versions of clang's tools format differently, and have other checks.
SCARCE_TEST_PACKAGES=(clang-format-14 clang-tidy-14 oclgrind)
BROWSER_PACKAGES=(chromium chromium-driver python3-selenium fonts-dejavu-core)
DEBIAN_PACKAGES=(debhelper dpkg-dev)
FUZZ_PACKAGES=(check clang libclang-rt-dev)

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# end_family PID: each is stopped before its children are listed, so none can start another meanwhile
end_family() {
    local child
    kill -STOP "$1" 2>/dev/null || return 0
    for child in $(pgrep --parent "$1"); do
        end_family "$child"
    done
    kill -KILL "$1" 2>/dev/null || true
}

# interruptibly COMMAND...: a signal to this script alone also ends all that the command has started
interruptibly() {
    "$@" &
    local pid=$! signal
    for signal in HUP INT TERM; do
        # shellcheck disable=SC2064
        trap "end_family $pid; trap - $signal; kill -$signal $$" "$signal"
    done
    wait "$pid"
}

# install_packages PACKAGE...
install_packages() {
    local missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q) package
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "there is no sudo. As root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing ${missing[*]}" >&2
    # One broken third-party source fails the update, and need not stop the install.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" || die "could not install: ${missing[*]}"
}

# install_missing build|test|debian|fuzz
install_missing() {
    local wanted=("${BUILD_PACKAGES[@]}") offered
    [[ $1 != test ]] || wanted+=("${TEST_PACKAGES[@]}")
    [[ $1 != debian ]] || wanted+=("${DEBIAN_PACKAGES[@]}")
    [[ $1 != fuzz ]] || wanted+=("${FUZZ_PACKAGES[@]}")
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. If what follows fails, install your system's versions of:" >&2
        echo "${wanted[*]}" | fold -s >&2
        return
    fi
    install_packages "${wanted[@]}"
    [[ $1 == test ]] || return 0
    mapfile -t offered < <(apt-cache show "${SCARCE_TEST_PACKAGES[@]}" 2>/dev/null | sed -n 's/^Package: //p' | sort -u)
    install_packages "${offered[@]}"
}

# Ubuntu has Chromium only as a snap.
install_browser() {
    ! apt-cache show chromium 2>/dev/null | grep '^Package: ' >/dev/null || install_packages "${BROWSER_PACKAGES[@]}"
}

# Into build, and not installed: before Debian 13 its package would start a Prometheus server.
fetch_promtool() {
    local package=prometheus folder=build/promtool-package
    ! command -v promtool >/dev/null && [[ ! -x build/promtool ]] && command -v apt-get >/dev/null || return 0
    ! apt-cache show promtool 2>/dev/null | grep '^Package: ' >/dev/null || package=promtool
    mkdir -p "$folder"
    (cd "$folder" && apt-get -q download "$package" && dpkg-deb -x ./*.deb .) || die "could not fetch $package"
    mv "$folder/usr/bin/promtool" build/promtool
    rm -r "$folder"
}

# The three programs alone.
build_programs() {
    [[ -f build/build.ninja ]] || meson setup build || return
    ninja -C build gridnode gridctl gridtop
}

# build_in FOLDER [MESON OPTION...]
build_in() {
    local folder=$1
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        meson setup "$folder" "$@" || return
    elif (($#)); then
        meson configure "$folder" "$@" || return
    fi
    ninja -C "$folder"
}
