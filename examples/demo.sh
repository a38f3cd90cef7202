#!/bin/sh
# Three agents ask at once, one of them a grandchild. Each gets its own answer.
#
#     cargo run -- host -- examples/demo.sh

# Runs a command as a child agent with a name.
agent() (
  variables=$(pi-bridge env --agent "$1") && eval "$variables" && shift && "$@"
)

build() {
  pi-bridge ask confirm "Delete the build cache?" \
    --context "The build fails on a **stale cache** in \`target/\`. A clean build takes about 4 minutes."
  case $? in
    0) echo "builder: deleting the cache" ;;
    1 | 3) echo "builder: keeping the cache" ;;
    *) return 1 ;;
  esac
}

deploy() {
  target=$(pi-bridge ask select "Deploy where?" staging production --context "All **212 tests** pass.") &&
    echo "deployer: deploying to $target"
}

write_notes() {
  title=$(pi-bridge ask input "Title for the release notes?" --context "This release has:

- a faster parser
- two bug fixes") && echo "reviewer/writer: the title is '$title'"
}

agent builder build &
agent deployer deploy &
agent reviewer agent writer write_notes &
wait
