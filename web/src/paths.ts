// Compares and shortens Unix and Windows paths, whichever system the browser runs on.

const WINDOWS_ROOT = /^([a-z]:[/\\]|\\\\)/i;

export function isAbsolute(path: string): boolean {
  return path.startsWith("/") || WINDOWS_ROOT.test(path);
}

function segments(path: string): string[] {
  return path.split(/[/\\]/).filter(Boolean);
}

export function basename(path: string | undefined): string {
  return segments(path ?? "").at(-1) ?? "";
}

/** Gives every spelling of a Windows path the same text. The result has no final slash. */
export function comparablePath(path: string): string {
  const plain = path.replace(/^\\\\\?\\UNC\\/i, "\\\\").replace(/^\\\\\?\\/, "");
  const comparable = WINDOWS_ROOT.test(plain) ? plain.toLowerCase().replaceAll("\\", "/") : plain;
  return comparable.replace(/(?<=.)\/$/, "");
}

/** Whether `path` is `folder` or is below it. */
export function isWithin(path: string, folder: string): boolean {
  return `${comparablePath(path)}/`.startsWith(comparablePath(folder).replace(/\/?$/, "/"));
}

/** Returns the part of `path` below `folder`, or all of it if it is elsewhere. */
export function relativePath(path: string, folder: string | undefined): string {
  if (!folder || !isWithin(path, folder)) return path;
  const depth = segments(comparablePath(path)).length - segments(comparablePath(folder)).length;
  return depth > 0 ? segments(path).slice(-depth).join("/") : path;
}

/**
 * Names each folder by as few of its last segments as tell it from the others, such as
 * `client-a/app`. The keys are comparable paths.
 */
export function shortNames(folders: string[]): Map<string, string> {
  const names = new Map<string, string>();
  let unnamed = [...new Map(folders.map((folder) => [comparablePath(folder), folder]))];
  for (let length = 1; unnamed.length > 0; length++) {
    const ending = (folder: string): string => segments(folder).slice(-length).join("/");
    const byEnding = Map.groupBy(unnamed, ([, folder]) => ending(folder));
    for (const [key, folder] of unnamed) {
      if (segments(folder).length < length) names.set(key, folder);
      else if (byEnding.get(ending(folder))?.length === 1) names.set(key, ending(folder));
    }
    unnamed = unnamed.filter(([key]) => !names.has(key));
  }
  return names;
}
