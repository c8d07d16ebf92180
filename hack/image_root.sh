#!/usr/bin/env bash
# Lays out the root of the container image, from the Debian system that built the program.
#
#   hack/image_root.sh FOLDER PROGRAM
set -euo pipefail

root=${1:?usage: hack/image_root.sh FOLDER PROGRAM}
program=${2:?usage: hack/image_root.sh FOLDER PROGRAM}

copy() { install -D -m "$1" "$2" "$root$2"; }

# With a merged /usr, dpkg may know a library by either of its paths.
package_of() {
    local real
    real=$(realpath "$1")
    { dpkg-query -S "$real" 2>/dev/null || dpkg-query -S "${real#/usr}"; } | sed -n '$s/:.*//p'
}

# Vulnerability scanners read status.d, and the licences must travel with the libraries.
declare_package() {
    mkdir -p "$root/var/lib/dpkg/status.d"
    dpkg-query -s "$1" >"$root/var/lib/dpkg/status.d/$1"
    copy 644 "/usr/share/doc/$1/copyright"
}

install -D "$program" "$root/usr/bin/${program##*/}"
install -D -m 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/cohortd/LICENSE"

libraries=$(ldd "$program" | grep -o '/[^ ]*')
for library in $libraries; do
    copy 755 "$library"
    package=$(package_of "$library")
    declare_package "$package"
done
declare_package libnanopb-dev # linked statically
for licence in /usr/share/common-licenses/*; do
    copy 644 "$licence"
done

copy 644 /etc/ssl/certs/ca-certificates.crt
declare_package ca-certificates
copy 644 /etc/os-release
copy 644 /etc/debian_version
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
echo 'cohortd:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'cohortd:x:65532:' >"$root/etc/group"
