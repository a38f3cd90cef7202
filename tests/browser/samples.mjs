// What agents really send, in small.

export const PLAN = `# Move orders to the new schema

The \`orders\` table has **1,240** rows that still use the old total.

## Steps

1. Add the column.

\`\`\`sql
ALTER TABLE orders ADD COLUMN total_cents bigint;
\`\`\`

2. Copy the totals, as in [the guide](https://example.com/guide).

3. Drop the old table.

## Checks

- [x] Backup taken
- [ ] Dry run, see https://example.com/runs

| Table | Rows | Owner | Last written | Notes |
|---|--:|---|---|---|
| orders | 1240 | checkout | 2026-03-01 | Has a trigger that writes the audit log |
| refunds | 98765 | support | 2026-02-11 | None |
`;

export const DIFF = `--- src/cart.rs
+++ src/cart.rs
@@ -118,4 +118,5 @@ impl Cart
 pub fn total(&self) -> u64 {
-    self.items.iter().map(|item| item.price).sum()
+    self.items.iter().map(|item| item.price * item.count).sum()
+    // Discounts come later.
 }
 
`;

export const RULES = `[[allow]]
command = ["cargo test *", "git add *"]

[[deny]]
command = "git push --force"
`;
