#!/usr/bin/env bash
# Usage: build_peer.sh cpp|java THRIFT FOLDER OUTPUT
# Builds that peer in FOLDER unless it is up to date there, and copies it to OUTPUT. It holds none of spry and takes
# none of its flags, so several builds can share one folder.
set -euo pipefail
readonly language=$1 thrift=$2 folder=$3/$1 output=$4
here=$(dirname "${BASH_SOURCE[0]}")

build_cpp() {
    "$thrift" -nowarn -r --gen cpp:no_skeleton -out "$folder" "$here/matrix.thrift"
    "${CXX:-g++}" -std=c++17 -O0 -I "$folder" "$here/peer.cpp" -lthrift -lthriftz -o "$folder/peer"
}

# The JVM's options favour a quick start over a quick run.
build_java() {
    local classes=$folder:/usr/share/java/thrift.jar:/usr/share/java/slf4j-nop.jar
    local quick=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)
    "$thrift" -nowarn -r --gen java:generated_annotations=suppress -out "$folder" "$here/matrix.thrift"
    javac "${quick[@]/#/-J}" -Xlint:all,-path,-rawtypes -Werror -encoding UTF-8 -cp "$classes" -d "$folder" \
        "$folder"/*.java "$here/Peer.java"
    printf '#!/usr/bin/env bash\nexec java %s -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 -cp %q Peer "$@"\n' \
        "${quick[*]}" "$classes" >"$folder/peer"
    chmod +x "$folder/peer"
}

if [[ ! -x $folder/peer || -n $(find "$here" -newer "$folder/peer" \
    \( -name '*.thrift' -o -name "*.$language" -o -name build_peer.sh \)) ]]; then
    mkdir -p "$folder"
    "build_$language"
fi
cp "$folder/peer" "$output"
