# Sourced by the other scripts: `enter_venv [EXTRAS]` sets .venv up if need be, and activates it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { echo "emag_ros: $*" >&2; }

# .venv has a ROS of its own, whose libraries must not meet those of a sourced one.
forget_sourced_ros() {
    [[ -n ${AMENT_PREFIX_PATH:-} ]] || return 0
    local prefixes entries prefix entry kept
    IFS=: read -ra prefixes <<<"$AMENT_PREFIX_PATH"
    IFS=: read -ra entries <<<"${LD_LIBRARY_PATH:-}"
    kept=
    for entry in "${entries[@]}"; do
        for prefix in "${prefixes[@]}"; do
            [[ -n $prefix && $entry == "$prefix"/* ]] && continue 2
        done
        kept+=${kept:+:}$entry
    done
    export LD_LIBRARY_PATH=$kept
    unset AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION \
        ROS_DISTRO
}

# Prints why the ROS wheels can't be used on this machine, or nothing if they can.
ros_obstacle() {
    if [[ $(uname -sm) != "Linux x86_64" ]]; then
        echo "its wheels are for Linux x86_64"
    elif ! command -v "${CXX:-c++}" >/dev/null || ! command -v make >/dev/null; then
        echo "compiling the messages needs a C++ compiler and make"
    fi
}

# A checksum of the names and contents of the files under the given paths.
fingerprint() {
    (cd "$root" && find "$@" -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum)
}

# is_current PART FINGERPRINT: was that part of .venv installed from the same files?
is_current() { [[ -f $venv/$1.stamp && $(<"$venv/$1.stamp") == "$2" ]]; }

# Prints the path of PYTHON, or else of the first usual interpreter that our libraries are built for.
find_python() (
    pinned=$(<"$root/.python-version")
    if [[ -n ${PYTHON:-} ]]; then
        candidates=("$PYTHON")
    else
        candidates=("python$pinned" python3)
        cd "$root" # where pyenv reads that file
    fi
    for python in "${candidates[@]}"; do
        "$python" -c 'import sys; assert (3, 10) <= sys.version_info < (3, 15); print(sys.executable)' \
            2>/dev/null && return
    done
    say "Python 3.10 to 3.14 is needed, as ONNX Runtime and ROS have no later builds;" \
        "install Python $pinned, or name one in PYTHON"
    return 1
)

create_venv() {
    local python
    python=$(find_python) || exit
    "$python" -m venv --clear "$venv" >&2
}

# Most of what is installed is never imported, so byte-compiling it all is wasted time.
pip_install() { "$venv/bin/python" -m pip install --quiet --no-compile "$@" >&2; }

install_package() {
    local extras=$1 sources
    # launch/ and config/ count because even an editable install copies them.
    sources=$(fingerprint pyproject.toml setup.py package.xml scripts/executable.in launch config)
    is_current "package$extras" "$sources" && return
    say "installing the package$extras into .venv"
    pip_install --editable "$root$extras"
    echo "$sources" | tee "$venv/package.stamp" >"$venv/package$extras.stamp"
}

install_ros() {
    local sources obstacle
    sources=$(fingerprint CMakeLists.txt package.xml msg pip_ros/{pyproject.toml,setup.py,tf2_msgs})
    is_current ros "$sources" && return
    obstacle=$(ros_obstacle)
    if [[ -n $obstacle ]]; then
        say "going on without ROS: $obstacle (see docs/install.md)"
        return
    fi
    say "installing ROS 2 into .venv and compiling the messages"
    pip_install "$root/pip_ros"
    echo "$sources" >"$venv/ros.stamp"
}

enter_venv() {
    forget_sourced_ros
    # Inherited from another venv's Python, this would stop ours from finding its ROS libraries.
    unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
    # Nothing was byte-compiled when it was installed, so this would make each start compile NumPy.
    unset PYTHONDONTWRITEBYTECODE
    # A venv holds absolute paths, so it doesn't survive a move of the checkout.
    if ! is_current root "$root"; then
        if [[ -e $venv/root.stamp || ! -x $venv/bin/pip ]]; then
            create_venv
        fi
        echo "$root" >"$venv/root.stamp"
    fi
    install_package "${1:+[$1]}"
    install_ros
    export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
}
