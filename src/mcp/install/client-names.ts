/** Apart from the clients' table, so that help loads nothing more. */
export const clientNames = ["claude-desktop", "claude-code", "cursor", "vscode"] as const;
export type ClientName = (typeof clientNames)[number];
