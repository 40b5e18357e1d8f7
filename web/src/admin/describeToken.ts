// Words for a token, where the Access page and the audit log show one.

import type { Token } from "../api/types";

export function describeRole({ role, workspace }: Token): string {
  return workspace ? `${role}: ${workspace}` : role;
}

export function describeToken(token: Token): string {
  const { id, name } = token;
  return name ? `${name} (${id}, ${describeRole(token)})` : `${id} (${describeRole(token)})`;
}
