/**
 * The part of package-lock.json that the bundle needs at run time. npm leaves that file out of a package, and a
 * deployment installs from it. Peers are left out, since Teradata's driver is only ever installed on request.
 */
export function runtimeLockOf({ name, version, lockfileVersion, packages: { "": own, ...installed } }) {
  const needed = Object.entries(installed)
    .filter(([, entry]) => !entry.dev)
    // Without `resolved`, npm asks whichever registry the builder has.
    .map(([path, { resolved: _resolved, ...entry }]) => [path, entry]);
  const dependencies = Object.fromEntries(
    Object.keys(own.dependencies).map((dependency) => [dependency, installed[`node_modules/${dependency}`].version]),
  );
  const packages = { "": { name, version, dependencies }, ...Object.fromEntries(needed) };
  return { name, version, lockfileVersion, requires: true, packages };
}
