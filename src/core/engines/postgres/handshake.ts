import { once } from "node:events";
import type { TLSSocket } from "node:tls";
import pg from "pg";
import { unlessCancelled } from "../../../kernel/abort.ts";
import type { Handshake } from "../engine.ts";
import type { Address } from "./address.ts";

/** Lets the driver start TLS just as the URL asks, and hangs up before any password is sent. */
export async function handshake({ url }: Address, signal: AbortSignal): Promise<Handshake> {
  const client = new pg.Client({ connectionString: url }).on("error", () => undefined);
  const { host, connection } = client;
  if (!client.ssl) return { host };
  const secured = async (): Promise<Handshake> => {
    await once(connection, "sslconnect");
    const socket = connection.stream as TLSSocket;
    await once(socket, "secureConnect");
    const { valid_to: validTo } = socket.getPeerCertificate();
    return { host, certificate: { validTo, verified: socket.authorized } };
  };
  try {
    const outcome = secured();
    return await unlessCancelled(Promise.race([outcome, client.connect().then(() => outcome)]), signal);
  } finally {
    connection.stream.destroy();
  }
}
