// Builds the page into the Python package. With --check, fails if that copy is out of date.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const target = join(import.meta.dirname, "../src/bayesight/paint/static");

const { outputFiles, metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: {
    page: "src/main.tsx",
    style: "src/styles/all.css",
    index: "src/index.html",
    icon: "src/icon.svg",
  },
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
  assetNames: "[name]",
  outdir: target,
  format: "esm",
  target: "es2022",
  bundle: true,
  minify: true,
  legalComments: "none",
  metafile: true,
  write: false,
});

/** The licence of every package that has something in the build. */
function notices() {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = inputs.flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const sections = [...new Set(folders)].sort().map((relative) => {
    const folder = join(import.meta.dirname, relative);
    const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    if (!licence) throw new Error(`${name} has no licence file.`);
    return `${name} ${version}\n\n${readFileSync(join(folder, licence), "utf8").trim()}\n`;
  });
  return ["The page includes these packages.\n", ...sections].join(`\n${"-".repeat(80)}\n`);
}

const files = new Map(outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]));
files.set("THIRD-PARTY-LICENSES.txt", Buffer.from(notices()));

if (process.argv.includes("--check")) {
  const present = readdirSync(target);
  const current = (name) =>
    present.includes(name) && files.get(name)?.equals(readFileSync(join(target, name)));
  const stale = [...new Set([...present, ...files.keys()])].filter((name) => !current(name));
  if (stale.length) {
    console.error(`Out of date: ${stale.join(", ")}. Run: ./run npm --prefix web run build`);
    process.exit(1);
  }
} else {
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target);
  for (const [name, contents] of files) writeFileSync(join(target, name), contents);
}
