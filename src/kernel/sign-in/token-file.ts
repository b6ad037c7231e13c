import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { shortHash } from "../hash.ts";
import { appData, thisMachine } from "../machine.ts";
import { draftOf, removeAbandoned } from "../scratch.ts";

/** Longer than all the requests that are made under the lock may take. */
const ABANDONED_MS = 60_000;

const Tokens = z.object({
  accessToken: z.string().regex(/^[!-~]+$/),
  refreshToken: z.string().optional(),
  /** In milliseconds since 1970, as is `renewAt`. Unset when the issuer names no end. */
  expiresAt: z.number().optional(),
  renewAt: z.number().optional(),
});
const SignIn = Tokens.extend({ issuer: z.string(), client: z.string(), destinations: z.array(z.string()) });

export type Tokens = z.output<typeof Tokens>;
export type SignIn = z.output<typeof SignIn>;

/** The sign-in of one client at one issuer, which only its user can read. */
export class TokenFile {
  readonly path: string;

  constructor(issuer: string, client: string) {
    const name = shortHash(JSON.stringify([issuer.replace(/\/+$/, ""), client]));
    this.path = join(appData(thisMachine()), "almanac", "tokens", `${name}.json`);
  }

  /** A damaged file counts as none, since signing in again mends both. */
  async read(): Promise<SignIn | undefined> {
    try {
      return SignIn.safeParse(JSON.parse(await readFile(this.path, "utf8"))).data;
    } catch (error) {
      if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  /** Readers take no lock, so the file is replaced whole. */
  async write(signIn: SignIn): Promise<void> {
    removeAbandoned(dirname(this.path));
    const draft = draftOf(this.path);
    try {
      await writeFile(draft, JSON.stringify(signIn), { mode: 0o600, flush: true });
      await rename(draft, this.path);
    } finally {
      await rm(draft, { force: true });
    }
  }

  remove(): Promise<void> {
    return rm(this.path, { force: true });
  }

  /** One program at a time: an issuer that sees a refresh token twice ends the whole sign-in. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const lock = `${this.path}.lock`;
    await mkdir(dirname(lock), { recursive: true, mode: 0o700 });
    while (!(await claim(lock))) {
      const held = await stat(lock).catch(() => undefined);
      // The mark stays, so that of all who saw this lock abandoned, only one ever removes it.
      const ours = held && Date.now() - held.mtimeMs > ABANDONED_MS && (await claim(`${lock}.${held.mtimeMs}`));
      await (ours ? rm(lock, { recursive: true, force: true }) : sleep(25));
    }
    try {
      return await work();
    } finally {
      await rm(lock, { recursive: true, force: true });
    }
  }
}

async function claim(path: string): Promise<boolean> {
  try {
    await mkdir(path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
