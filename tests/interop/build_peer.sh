#!/usr/bin/env bash
# Usage: build_peer.sh IDL LANGUAGE THRIFT FOLDER OUTPUT
# Builds the peer that lies beside that IDL file in FOLDER, unless it is up to date there, and copies it to OUTPUT. It
# holds none of spry and takes none of its flags, so several builds can share one folder.
set -euo pipefail
readonly idl=$1 language=$2 thrift=$3 output=$5
here=$(dirname "${BASH_SOURCE[0]}")
sources=$(dirname "$idl")
folder=$4/$(basename "$idl" .thrift)-$language

generate() {
    "$thrift" -nowarn -r --gen "$1" -out "${2-$folder}" "$idl"
}

# Usage: launch WORD... The peer is a script that runs that command.
launch() {
    printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "$@")" >"$folder/peer"
    chmod +x "$folder/peer"
}

build_cpp() {
    generate cpp:no_skeleton
    "${CXX:-g++}" -std=c++17 -O0 -I "$folder" "$sources/peer.cpp" -lthrift -lthriftz -o "$folder/peer"
}

# The JVM's options favour a quick start over a quick run. Only ThriftTest's peer needs Jetty.
build_java() {
    local classes=$folder quick=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC) stubs
    classes+=$(printf ':/usr/share/java/%s.jar' thrift slf4j-nop servlet-api \
        jetty9-{server,servlet,security,http,io,util,util-ajax})
    generate java:generated_annotations=suppress
    mapfile -t stubs < <(find "$folder" -name '*.java')
    javac "${quick[@]/#/-J}" -Xlint:all,-path,-rawtypes -Werror -encoding UTF-8 -cp "$classes" -d "$folder" \
        "${stubs[@]}" "$here/Wiring.java" "$sources/Peer.java"
    launch java "${quick[@]}" -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 -cp "$classes" Peer
}

build_go() {
    mkdir -p "$folder/src"
    generate go:skip_remote "$folder/src"
    GO111MODULE=off GOPATH=$folder:/usr/share/gocode go build -o "$folder/peer" "$sources/peer.go"
}

# Debian does not package Node's library. Version 0.24 refuses the stubs of Debian's compiler.
build_node() {
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error thrift@0.21.0
    generate js:node,es6
    launch env NODE_PATH="$folder:$folder/node_modules" node --no-deprecation "$sources/peer.js"
}

build_ruby() {
    generate rb
    launch ruby -W0 -I "$folder" "$sources/peer.rb"
}

build_perl() {
    generate perl
    launch perl -I "$folder" "$sources/peer.pl"
}

build_php() {
    generate php:server,classmap
    launch php -d include_path="$folder" "$sources/peer.php"
}

if [[ ! -x $folder/peer || -n $(find "$here" -newer "$folder/peer" \
    \( -name '*.thrift' -o -name "*.$language" -o -name wiring.h -o -name build_peer.sh \)) ]]; then
    mkdir -p "$folder"
    "build_$language"
fi
cp "$folder/peer" "$output"
