#!/bin/sh
# Usage: over-ssh.sh HOST COMMAND
# Runs a shell command there, with its questions brought to the bridge that this runs in, and exits as it does.
set -eu
far=/tmp/pi-bridge-$$-$(date +%s).sock

# The token travels on stdin, since other users can read a command line.
printenv PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN |
  ssh -o ExitOnForwardFailure=yes -R "$far:$PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET" -- "$1" "
    trap 'rm -f $far' EXIT
    read -r PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN
    export PI_SUBAGENT_UI_BRIDGE_AUTH_TOKEN PI_SUBAGENT_UI_BRIDGE_ROOT_SOCKET=$far PI_SUBAGENT_CHILD_AGENT='$1'
    $2"
