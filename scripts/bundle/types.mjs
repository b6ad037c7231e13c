// Runs after `tsc`. Keeps the declarations that the entry reaches, and copies in those of zod that they use: its code
// is bundled, so the package, twenty times their size, need not be installed.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";

const [TYPES, ZOD] = [resolve("dist", "types"), resolve("node_modules", "zod")];
const SPECIFIER = /(?<=^(?:import|export|\}).* from "|^import "|\bimport\(")[^"]+/gm;

const placeOf = (file) => (file.startsWith(ZOD) ? join(TYPES, "zod", relative(ZOD, file)) : file);

function declarationOf(specifier, importer) {
  if (specifier.startsWith(".")) return resolve(dirname(importer), specifier.replace(/\.[jt]s$/, ".d.ts"));
  if (/^zod(\/|$)/.test(specifier)) return join(ZOD, specifier.slice("zod".length), "index.d.ts");
  throw new Error(`${importer} is part of the public types, and needs "${specifier}", which users do not have.`);
}

// A set's loop also visits what is added on the way.
const reached = new Set([join(TYPES, "index.d.ts")]);
const kept = new Map();
for (const file of reached) {
  const text = readFileSync(file, "utf8").replaceAll(SPECIFIER, (specifier) => {
    if (specifier.startsWith("node:")) return specifier;
    const target = declarationOf(specifier, file);
    reached.add(target);
    const path = relative(dirname(placeOf(file)), placeOf(target)).replaceAll("\\", "/");
    return path.replace(/^(?!\.)/, "./").replace(/\.d\.ts$/, ".js");
  });
  kept.set(placeOf(file), text);
}

rmSync(TYPES, { recursive: true });
for (const [file, text] of kept) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}
