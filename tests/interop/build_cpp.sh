#!/usr/bin/env bash
# Usage: build_cpp.sh THRIFT FOLDER OUTPUT
# Builds the C++ peer in FOLDER unless it is up to date there, and copies it to OUTPUT. It holds none of spry and takes
# none of its flags, so several builds can share one folder.
set -euo pipefail
readonly thrift=$1 folder=$2 output=$3
here=$(dirname "${BASH_SOURCE[0]}")

if [[ ! -x $folder/peer || -n $(find "$here"/{*.thrift,peer.cpp,build_cpp.sh} -newer "$folder/peer") ]]; then
    mkdir -p "$folder"
    "$thrift" -nowarn -r --gen cpp:no_skeleton -out "$folder" "$here/matrix.thrift"
    "${CXX:-g++}" -std=c++17 -O0 -I "$folder" "$here/peer.cpp" -lthrift -o "$folder/peer"
fi
cp "$folder/peer" "$output"
