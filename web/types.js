// Generates src/types.ts from the server's messages. With --check, fails if the two differ.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "json-schema-to-typescript";

const target = join(import.meta.dirname, "src/types.ts");
const cwd = join(import.meta.dirname, "..");

const schema = execFileSync("python", ["-m", "scripts.page_schema"], { cwd, encoding: "utf8" });
// The generator knows tuples only as the earlier drafts of JSON Schema spell them.
const types = await compile(JSON.parse(schema.replaceAll('"prefixItems"', '"items"')), "Messages", {
  bannerComment: "// Generated from the server's messages by types.js. Do not edit.",
  unreachableDefinitions: true,
  style: { printWidth: 100 },
});

if (!process.argv.includes("--check")) writeFileSync(target, types);
else if (types !== readFileSync(target, "utf8")) {
  console.error("src/types.ts differs from the server. Run: ./run npm --prefix web run build");
  process.exit(1);
}
