#!/usr/bin/env bash
# Checks this library against real Guava. Needs a JDK (17 or later) and Go.
#
#   guava.sh JAR           fail if a fixture differs from what Guava writes, or
#                          if either side misreads what the other wrote
#   guava.sh JAR --write   rewrite the fixtures
set -euo pipefail

if [[ ! -f ${1:-} || ${2:---write} != --write ]]; then
  echo "usage: $0 PATH/TO/guava-33.6.0-jre.jar [--write]" >&2
  exit 2
fi
jar=$1
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

run() { java -Xmx2g -cp "$jar:$work/classes" "com.google.common.hash.$1" "$2"; }

javac -nowarn -cp "$jar" -d "$work/classes" "$here"/*.java
run FixtureGenerator "$work/fixtures"

if [[ ${2:-} == --write ]]; then
  rm -rf "$here/fixtures"
  mv "$work/fixtures" "$here/fixtures"
  exit
fi
diff -r "$here/fixtures" "$work/fixtures"
echo "The fixtures are what Guava writes."

mkdir "$work/go"
run RandomStreams "$work/streams"
(cd "$here/.." && go test -count=1 -v -run 'ForGuava$|^TestRandomJavaStreams' . -export "$work/go" -streams "$work/streams")
run SnapshotChecker "$work/go"
