/** What an operation does, and equally what a caller may do. Each level includes those before it. */
export const accessLevels = ["read", "write", "admin"] as const;
export type Access = (typeof accessLevels)[number];

export function permits(granted: Access, needed: Access): boolean {
  return accessLevels.indexOf(granted) >= accessLevels.indexOf(needed);
}

export function lowerOf(one: Access, other: Access): Access {
  return permits(one, other) ? other : one;
}
