// A file's name, as a link to its history.

import type { ComponentChildren, JSX } from "preact";

import { isAbsolute } from "../paths";
import { link } from "../route";

interface Props {
  path: string;
  workspace: string | undefined;
  children: ComponentChildren;
}

export function FileLink({ path, workspace, children }: Props): JSX.Element {
  // A history can be asked for only by an absolute path.
  if (!isAbsolute(path)) return <span class="file-name">{children}</span>;
  return (
    <a class="file-name" href={link(["history"], { path, workspace })} title={`History of ${path}`}>
      {children}
    </a>
  );
}
