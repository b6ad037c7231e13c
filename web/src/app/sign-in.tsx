import { type ReactNode, useState } from "react";
import { readCache } from "../api/cache.ts";
import { savedToken } from "../api/token.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/field.tsx";
import { Notice } from "../ui/notice.tsx";
import logo from "./logo.svg";
import styles from "./shell.module.css";

export function SignIn({ refusal }: { readonly refusal: string }): ReactNode {
  const [token, setToken] = useState("");
  return (
    <main className={styles.signIn}>
      <title>Sign in · Almanac</title>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          savedToken.set(token.trim());
          // Nothing that an earlier token was shown may stay.
          void readCache.resetQueries();
        }}
      >
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to Almanac</h1>
        {savedToken.get() !== null && <Notice tone="bad">{refusal}</Notice>}
        <Field label="Token" hint="The server's ALMANAC_TOKEN, or a JWT from its issuer. Only this tab keeps it.">
          <input
            type="password"
            required
            autoFocus
            autoComplete="off"
            pattern="\s*[!-~]+\s*"
            title="A token has no spaces or accents"
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </Field>
        <Button type="submit" look="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
