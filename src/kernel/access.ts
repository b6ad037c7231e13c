/** What an operation does, and equally what a caller may do. Each level includes those before it. */
export const accessLevels = ["read", "write", "admin"] as const;
export type Access = (typeof accessLevels)[number];

export function permits(granted: Access, needed: Access): boolean {
  return accessLevels.indexOf(granted) >= accessLevels.indexOf(needed);
}

export function lowerOf(one: Access, other: Access): Access {
  return permits(one, other) ? other : one;
}

/** Who calls with a server's shared token. No subject of a JWT may go by this name. */
export const TOKEN_USER = "almanac:token";
