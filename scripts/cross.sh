# shellcheck shell=bash
# Cross-builds static libraries from Debian's sources, into build-windows or build-arm.

# enter_cross windows|arm: sets `cross`, its folder, and `toolchain`.
enter_cross() {
    grep -qsx ID=debian /etc/os-release || fail "this needs Debian, whose compilers and sources it uses"
    CHASM_PACKAGES=apt need cross "$1"
    cross=$PWD/build-$1
    toolchain=$PWD/cmake/${1^}.cmake
    mkdir -p "$cross"
    # The trees of the bit check and of the wheel then share their objects.
    export CCACHE_BASEDIR=$PWD
    [[ $1 == windows ]] || return 0
    export WINEPREFIX=$cross/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;ucrtbase=n,b'
    # wine decodes file names by the locale.
    export LC_ALL=C.UTF-8
    if [[ ! -f $WINEPREFIX/ready ]]; then
        wine winecfg -v win10 >/dev/null 2>&1
        touch "$WINEPREFIX/ready"
    fi
}

# Prints the folder of a source package. apt gets a list of its own, so the system's stays as it is.
debian_source() (
    mkdir -p "$cross/sources/lists/partial"
    cd "$cross/sources" || exit
    local own=(-qq -o "Dir::Etc::sourcelist=$PWD/sources.list" -o Dir::Etc::sourceparts=-
        -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/lists")
    if ! compgen -G "$1-*/debian" >/dev/null; then
        # shellcheck disable=SC2016
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
            'Origin: Debian' 'Created-By: Packages' | sort -u >sources.list
        apt-get "${own[@]}" update >&2 && apt-get "${own[@]}" source "$1" >&2
    fi
    realpath "$1"-*/
)

# cross_cmake SOURCE [OPTION...], in the folder to build in.
cross_cmake() {
    cmake "$1" -G Ninja --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_INSTALL_PREFIX="$cross/prefix" -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
        -DCMAKE_{C,CXX}_FLAGS_RELEASE="-O1 -DNDEBUG -w" "${@:2}"
    cmake --build . -j "${JOBS:-$(nproc)}" --target install
}

cross_isal() {
    # Its plain C, since the assembly needs nasm.
    x86_64-w64-mingw32-gcc-posix -O2 -w -c -I "$1/include" -I "$1/igzip" "$1"/crc/crc{,64}_base.c \
        "$1"/crc/crc_base_aliases.c "$1"/igzip/{adler32_base,encode_df,flatten_ll,huff_codes}.c \
        "$1"/igzip/{hufftables_c,proc_heap_base}.c \
        "$1"/igzip/igzip{,_base,_base_aliases,_icf_base,_icf_body,_inflate}.c
    mkdir -p "$cross"/prefix/{lib,include/isa-l}
    x86_64-w64-mingw32-ar rcs "$cross/prefix/lib/libisal.a" ./*.o
    cp "$1"/include/*.h "$cross/prefix/include/isa-l"
}

cross_library() {
    local source
    source=$(debian_source "$1")
    case $1 in
    cli11) cross_cmake "$source" -DCLI11_BUILD_{TESTS,EXAMPLES,DOCS}=OFF ;;
    eigen3) cross_cmake "$source" -DEIGEN_BUILD_DOC=OFF -DCMAKE_Fortran_COMPILER=OFF ;;
    fmtlib) cross_cmake "$source" -DFMT_{TEST,DOC}=OFF ;;
    highway) cross_cmake "$source" -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF ;;
    libisal) cross_isal "$source" ;;
    muparser) cross_cmake "$source" -DENABLE_{SAMPLES,OPENMP}=OFF ;;
    nlohmann-json3) cross_cmake "$source" -DJSON_BuildTests=OFF ;;
    tiff) cross_cmake "$source" -Dtiff-{tools,tests,contrib,docs}=OFF -Dcxx=OFF ;;
    yaml-cpp) cross_cmake "$source" -DYAML_CPP_BUILD_{TESTS,TOOLS}=OFF ;;
    openssl)
        "$source/Configure" mingw64 --cross-compile-prefix=x86_64-w64-mingw32- -O1 \
            --prefix="$cross/prefix" --libdir=lib \
            no-{shared,tests,module,legacy,engine,ec,cms,cmp,ct,ts,ocsp,srp,sock,dtls,comp}
        make -j "${JOBS:-$(nproc)}" install_dev
        ;;
    hdf5)
        # MinGW has unistd.h, but not this.
        sed -i 's|^#include <sys/wait.h>||' "$source/src/H5private.h"
        cross_cmake "$source" -DHDF5_BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB,CPP_LIB}=OFF \
            -DHDF5_ENABLE_Z_LIB_SUPPORT=ON -DHDF5_ENABLE_SZIP_SUPPORT=OFF -DHDF5_NO_PACKAGES=ON
        ;;
    insighttoolkit5)
        cross_cmake "$source" -DITK_BUILD_DEFAULT_MODULES=OFF -DITKGroup_Core=OFF \
            -DBUILD_EXAMPLES=OFF -DITK_USE_SYSTEM_{EIGEN,ZLIB}=ON -DITK_SKIP_PATH_LENGTH_CHECKS=ON \
            -DModule_ITK{GDCM,IOBMP,IOJPEG,IOMeta,IONIFTI,IONRRD,IOPNG,IOTIFF}=ON
        ;;
    esac
}

# cross_libraries SOURCE_PACKAGE...
cross_libraries() {
    local name
    for name; do
        [[ ! -f $cross/trees/$name/done ]] || continue
        say "cross-building $name; $cross/trees/$name/log shows how far it is"
        mkdir -p "$cross/trees/$name"
        (
            cd "$cross/trees/$name" || exit
            trap 'tail -40 log >&3' ERR
            set -E
            cross_library "$name" 3>&2 >log 2>&1
            touch "done"
        )
    done
}
