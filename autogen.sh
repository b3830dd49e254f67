#!/bin/sh
# Generates ./configure. A release tarball already has it.
set -eu
cd "$(dirname "$0")"
autoreconf --install
