#!/bin/sh
# Three agents ask at once, one of them a grandchild. Each gets its own answer, and nothing is changed.
#
#     pi-bridge host -- examples/demo.sh

# Runs a command as a child agent with a name.
agent() (
  variables=$(pi-bridge env --agent "$1") && eval "$variables" && shift && "$@"
)

fix() {
  reason=$(pi-bridge ask approval --tool edit --path src/cart.rs --diff-file - \
    --context "The tax is **already in cents**, so it was divided twice." <<'DIFF'
@@ -12,3 +12,3 @@
 fn total(&self) -> Cents {
-    self.net + self.tax / 100
+    self.net + self.tax
 }
DIFF
  )
  case $? in
    0) echo "fixer: making the edit" ;;
    1 | 3) echo "fixer: leaving it. $reason" ;;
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

agent fixer fix &
# A head start puts the edit first.
sleep 0.2
agent deployer deploy &
agent reviewer agent writer write_notes &
wait
