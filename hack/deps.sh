#!/usr/bin/env bash
# Installs what is missing for the given groups, and says nothing if nothing is.
#
#   hack/deps.sh build|cluster|test|browser|bench|fuzz|lint|image...
#
# Libraries and linters come from apt-get; on other systems they are only listed. The control-plane programs come from
# the first of these that works, and are cached outside the checkout:
#   1. $KUBEBUILDER_ASSETS or PATH
#   2. conda-forge, if micromamba, mamba or conda is installed
#   3. the official downloads ($KUBERNETES_BASE_URL, $HELM_BASE_URL), checksums verified, and the distribution's etcd
# Prometheus and promtool are unpacked into the same cache from the distribution's package. No service is ever started.
set -euo pipefail

KUBERNETES_VERSION=1.34.3
HELM_VERSION=3.19.0
KUBERNETES_BASE_URL=${KUBERNETES_BASE_URL:-https://dl.k8s.io/release}
HELM_BASE_URL=${HELM_BASE_URL:-https://get.helm.sh}
scratch=
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/cohortd/tools
HACK=$(dirname "${BASH_SOURCE[0]}")

say() { echo "deps: $*" >&2; }
die() { say "$@"; exit 1; }
have() { [[ -x $(command -v "$1") ]]; }

usage() {
    echo "usage: hack/deps.sh build|cluster|test|browser|bench|fuzz|lint|image..." >&2
    exit 2
}

packages_of() {
    case $1 in
    build) echo gcc make pkg-config libuv1-dev libcurl4-openssl-dev libcjson-dev libyaml-dev libssl-dev libmicrohttpd-dev uthash-dev libcsv-dev \
        libgnutls28-dev libnanopb-dev zlib1g-dev esbuild node-preact ;;
    cluster) echo python3 python3-yaml openssl ;;
    test) echo libcmocka-dev python3-pytest python3-pytest-xdist python3-yaml openssl ;;
    browser) echo chromium chromium-driver python3-selenium ;;
    bench) echo curl ;;
    fuzz) echo clang ;;
    image) echo ca-certificates ;;
    lint) echo clang-format clang-tidy shellcheck flake8 mypy python3-typeshed npm ;;
    *) return 1 ;;
    esac
}

have_library() { pkg-config --exists "$1" 2>/dev/null; }
have_header() { echo "#include <$1>" | "${CC:-cc}" -E - >/dev/null 2>&1; }
have_module() { "$HACK/python" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$1'))" 2>/dev/null; }
have_program() { PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$TOOLS/bin:$PATH have "$1"; }

have_fuzzer_runtime() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' | clang -fsanitize=fuzzer -x c - -o /dev/null 2>/dev/null
}

# Asks dpkg first because that is quick, then looks for the thing itself, which may have come another way.
have_package() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] && return
    case $1 in
    libuv1-dev) have_library libuv ;;
    libcurl4-openssl-dev) have_library libcurl ;;
    libcjson-dev) have_library libcjson ;;
    libyaml-dev) have_library yaml-0.1 ;;
    libssl-dev) have_library openssl ;;
    libmicrohttpd-dev) have_library libmicrohttpd ;;
    libgnutls28-dev) have_library gnutls ;;
    zlib1g-dev) have_library zlib ;;
    node-preact) [[ -f ${PREACT-}/package.json ]] ;;
    chromium-driver) have chromedriver ;;
    python3-selenium) have_module selenium ;;
    libcmocka-dev) have_library cmocka ;;
    uthash-dev) have_header uthash.h ;;
    libcsv-dev) have_header csv.h ;;
    libnanopb-dev) have_header pb_decode.h ;;
    python3-yaml) have_module yaml ;;
    python3-pytest) have_module pytest ;;
    python3-pytest-xdist) have_module xdist ;;
    python3-typeshed) have_module yaml-stubs ;;
    flake8 | mypy) have_module "$1" ;;
    ca-certificates) ! have dpkg-query ;;
    libclang-rt-dev) have_fuzzer_runtime ;;
    *) have "$1" ;;
    esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        die "there is no sudo; run this as root: $*"
    fi
}

# Sets $scratch to a folder beside the cache, so that a finished file moves into place atomically.
make_scratch() {
    [[ -z $scratch ]] || return 0
    mkdir -p "$TOOLS/bin"
    scratch=$(mktemp -d "$TOOLS.XXXXXX")
    trap 'rm -rf "$scratch"' EXIT
}

install_packages() {
    local package missing=()
    for package in "$@"; do
        [[ " ${missing[*]-} " == *" $package "* ]] || have_package "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    have apt-get || die "install your system's equivalents of these Debian packages: ${missing[*]}"
    say "installing ${missing[*]}"
    # gcc only recommends the C library's headers.
    [[ " ${missing[*]} " != *" gcc "* ]] || missing+=(libc6-dev)
    as_root apt-get update -qq || say "apt-get update failed; trying with the old package lists"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

missing_programs() {
    local program
    for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl helm; do
        have_program "$program" || echo "$program"
    done
}

conda_package_of() {
    case $1 in
    etcd) echo etcd ;;
    helm) echo kubernetes-helm ;;
    kubectl) echo "kubernetes-client=$KUBERNETES_VERSION" ;;
    *) echo "kubernetes-server=$KUBERNETES_VERSION" ;;
    esac
}

install_from_conda() {
    local conda program packages=()
    for program in $(missing_programs); do
        packages+=("$(conda_package_of "$program")")
    done
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        say "installing $(missing_programs | tr '\n' ' ')from conda-forge with $conda"
        # This makes the cache an environment. `create` would refuse it, or wipe what is there.
        mkdir -p "$TOOLS/conda-meta"
        touch "$TOOLS/conda-meta/history"
        "$conda" install --yes --quiet --prefix "$TOOLS" --override-channels --channel conda-forge "${packages[@]}" >&2 &&
            return
        say "$conda failed"
    done
}

architecture() {
    case $(uname -m) in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) uname -m ;;
    esac
}

# download URL CHECKSUM_SUFFIX FILE
download() {
    local expected actual
    say "downloading $1"
    curl -fsSL --retry 2 --connect-timeout 20 -o "$3.sum" "$1$2" || die "cannot download $1$2"
    curl -fsSL --retry 2 --connect-timeout 20 -o "$3" "$1" || die "cannot download $1"
    expected=$(<"$3.sum")
    actual=$(sha256sum <"$3")
    [[ ${expected:0:64} == "${actual:0:64}" ]] || die "$1 does not match its published checksum"
}

download_first_package() {
    local package
    for package in "$@"; do
        apt-get download -qq "$package" 2>/dev/null && return
    done
    return 1
}

# unpack PROGRAM PACKAGE...
# Takes a program out of the first of the packages that exists. Installing the package would start a service.
unpack() {
    local program=$1 folder=$scratch/$1.package
    shift
    have apt-get || die "install $program with your system's package manager"
    say "unpacking $program from the distribution's package"
    mkdir "$folder"
    (cd "$folder" && { download_first_package "$@" ||
        { as_root apt-get update -qq && download_first_package "$@"; }; }) || die "cannot get a package of: $*"
    dpkg-deb -x "$folder"/*.deb "$folder/root"
    mv "$folder/root/usr/bin/$program" "$scratch/$program"
}

install_from_downloads() {
    local program arch
    [[ $(uname -s) == Linux ]] ||
        die "put these on PATH or in \$KUBEBUILDER_ASSETS: $(missing_programs | tr '\n' ' ')"
    arch=$(architecture)
    install_packages curl ca-certificates
    make_scratch
    for program in $(missing_programs); do
        case $program in
        etcd) unpack etcd etcd-server ;;
        helm)
            download "$HELM_BASE_URL/helm-v$HELM_VERSION-linux-$arch.tar.gz" .sha256sum "$scratch/helm.tar.gz"
            tar -xzOf "$scratch/helm.tar.gz" "linux-$arch/helm" >"$scratch/helm"
            ;;
        *) download "$KUBERNETES_BASE_URL/v$KUBERNETES_VERSION/bin/linux/$arch/$program" .sha256 "$scratch/$program" ;;
        esac
        chmod 755 "$scratch/$program"
        mv "$scratch/$program" "$TOOLS/bin/$program"
    done
}

install_programs() {
    [[ -z $(missing_programs) ]] || install_from_conda
    [[ -z $(missing_programs) ]] || install_from_downloads
}

install_prometheus() {
    local program
    for program in promtool prometheus; do
        have_program "$program" && continue
        make_scratch
        unpack "$program" "$program" prometheus
        mv "$scratch/$program" "$TOOLS/bin/$program"
    done
}

main() {
    local group line names packages=()
    (($#)) || usage
    for group in "$@"; do
        line=$(packages_of "$group") || { say "there is no group named '$group'"; usage; }
        read -ra names <<<"$line"
        packages+=("${names[@]}")
    done
    install_packages "${packages[@]}"
    [[ " $* " != *" cluster "* ]] || install_programs
    [[ " $* " != *" test "* ]] || install_prometheus
    # After clang, which on some releases brings the runtime itself and has no such package.
    [[ " $* " != *" fuzz "* ]] || install_packages libclang-rt-dev
}

main "$@"
