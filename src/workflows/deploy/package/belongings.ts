import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { isInside } from "../../../kernel/paths.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { DEFAULT_MODEL } from "../../../models/embedding.ts";
import { cachedFolderOf, POOLING, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS } from "../../../models/embedding-files.ts";
import { filesOf } from "../../../skills/files.ts";
import { builtInFolder, loadSkills } from "../../../skills/load.ts";
import type { Draft } from "./draft.ts";
import type { Split } from "./settings.ts";

/** The user's files that the agent reads: each is copied, and its setting pointed at the copy. */
export async function addBelongings(draft: Draft, settings: Settings, split: Split): Promise<void> {
  await addSkills(draft, settings, split);
  await addAuthorities(draft, settings, split);
  await addModel(draft, settings, split);
}

async function addSkills(draft: Draft, settings: Settings, { values }: Split): Promise<void> {
  for (const skill of await loadSkills(settings.skills)) {
    if (isInside(builtInFolder, skill.file)) continue;
    for (const { path, content, executable } of await filesOf(skill)) {
      await draft.write(`config/skills/${skill.name}/${path}`, content, executable);
    }
    values.skills = ["skills"];
  }
}

/** Only the certificates, because a PEM file can hold a private key too. */
async function addAuthorities(draft: Draft, { caBundle }: Settings, { values }: Split): Promise<void> {
  if (caBundle === undefined) return;
  const certificates = (await readFile(caBundle, "utf8")).match(
    /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
  );
  await draft.write("config/authorities.pem", `${(certificates ?? []).join("\n")}\n`);
  values.caBundle = "authorities.pem";
}

/** A container may have no network and no home to write in, so it gets the model from here or goes without. */
async function addModel(draft: Draft, settings: Settings, { values, warnings }: Split): Promise<void> {
  const { embeddingModel: model = DEFAULT_MODEL, embeddingUrl, vectorIndex } = settings;
  if (model === "none" || embeddingUrl !== undefined) return;
  const isFolder = isAbsolute(model);
  const from = isFolder ? model : cachedFolderOf(model);
  const present = (file: string): boolean => existsSync(join(from, file));
  const weights = WEIGHTS.find(present);
  if (weights === undefined) {
    if (vectorIndex === "teradata" && !isFolder) return;
    values.embeddingModel = "none";
    warnings.push(
      "The embedding model is not on this machine, so the agent will search by keywords alone. To have it, run almanac index update, then package again.",
    );
    return;
  }
  // A model of the hub keeps its name, and with it the vectors that a shared index has already.
  const to = isFolder ? "config/model" : `config/cache/almanac/models/${model.replace("/", "--")}`;
  for (const file of [weights, TOKENIZER, TOKENIZER_CONFIG, POOLING].filter(present)) {
    await draft.copy(`${to}/${file}`, join(from, file));
  }
  values.embeddingModel = isFolder ? "./model" : model;
}
