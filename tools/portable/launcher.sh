#!/bin/sh
# Starts the program of this name in libexec. It uses no command but the shell's own, except as noted.

self=$0
[ ! -L "$self" ] || self=$(readlink -f "$self")
case $self in */*) top=${self%/*} ;; *) top=. ;; esac
top=$(CDPATH='' cd -P -- "${top:-/}" && pwd) || exit 2
program=$top/libexec/${self##*/}
case $top in *[:\;]*)
    echo "${self##*/}: no library can be loaded from a path with ':' or ';' in it; move $top" >&2
    exit 2
    ;;
esac

# A device's driver is loaded into the same process, and may need this machine's own version of a library. So
# one of ours is used only where the machine's is missing or too old. Each may need further ones.
add_libraries() {
    added=
    # `sonames` links those that the programs load when an input file needs them.
    found=$(for linked in "$program" "$top/libexec/sonames"; do LD_TRACE_LOADED_OBJECTS=1 "$linked" 2>&1; done)
    for folder in "$top"/lib/*; do
        case :${LD_LIBRARY_PATH-}: in *:"$folder":*) continue ;; esac
        case $found in *"	${folder##*/} => not found"* | *"/${folder##*/}: version "*)
            export LD_LIBRARY_PATH="$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
            added=yes
            ;;
        esac
    done
    [ "$added" ]
}

# Some containers are given NVIDIA's driver, but not the entry by which OpenCL finds it.
add_nvidia() {
    [ -z "${OCL_ICD_VENDORS-}${OCL_ICD_FILENAMES-}${OPENCL_VENDOR_PATH-}" ] || return
    set --
    for entry in /etc/OpenCL/vendors/*.icd; do
        [ -r "$entry" ] || continue
        read -r library <"$entry"
        case $library in *libnvidia-opencl*) return ;; esac
        set -- "$@" "$entry"
    done
    case $(LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=libnvidia-opencl.so.1 "$program" 2>/dev/null) in
    *"libnvidia-opencl.so.1 => /"*) export OCL_ICD_VENDORS="$top/vendors/" ;;
    *) return ;;
    esac
    [ $# -gt 0 ] || return
    # The loader reads one folder only. With links, machines that share a home folder each see their own entries.
    merged=${XDG_CACHE_HOME:-${HOME-}/.cache}/gridnode/vendors
    if mkdir -p "$merged" && ln -sf "$@" "$merged" && echo libnvidia-opencl.so.1 >"$merged/nvidia-portable.icd"; then
        OCL_ICD_VENDORS=$merged/
    else
        echo "${self##*/}: only NVIDIA's devices will be seen; set XDG_CACHE_HOME to a folder that can be written" >&2
    fi
}

while add_libraries; do :; done
add_nvidia
exec "$program" "$@"
