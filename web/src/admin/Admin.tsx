// The Access page, on which an admin manages the org's tokens and workspaces.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get, post, request, toApiError, token } from "../api/client";
import { refreshIdentity } from "../api/identity";
import type { Identity, IssuedToken, Tokens, WorkspaceList } from "../api/types";
import { formatDateTime } from "../format";
import { LoadError, Loading } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import type { AdminActions } from "./actions";
import { TokenSection } from "./TokenSection";
import { WorkspaceSection } from "./WorkspaceSection";

/** How the last change went. */
interface Outcome {
  issued?: IssuedToken;
  error?: string;
}

export function Admin({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const [outcome, setOutcome] = useState<Outcome>({});
  const { value, error } = useLoad(
    () => Promise.all([get<Tokens>(`${base}/tokens`), get<WorkspaceList>(`${base}/workspaces`)]),
    [outcome],
  );
  const report = async (change: Promise<IssuedToken | undefined>): Promise<boolean> => {
    const result: Outcome = await change.then(
      (issued) => ({ issued }),
      (thrown: unknown) => ({ error: toApiError(thrown).message }),
    );
    setOutcome(result);
    void refreshIdentity();
    return !result.error;
  };
  const actions: AdminActions = {
    create: (kind, body) => report(post(`${base}/${kind}`, body, token.peek())),
    remove: (kind, id, question) => {
      if (!confirm(question)) return;
      const path = `${base}/${kind}/${encodeURIComponent(id)}`;
      void report(request(path, { method: "DELETE" }).then(() => undefined));
    },
  };
  return (
    <div class="page">
      <h1>Access to {me.org}</h1>
      {/* A new token is shown only once, so it stays even if the lists then fail to load. */}
      <OutcomeBanner {...outcome} />
      {error && <LoadError what="the tokens and workspaces" error={error} />}
      {!value && !error && <Loading what="tokens and workspaces" />}
      {value && (
        <>
          <WorkspaceSection workspaces={value[1].workspaces} actions={actions} />
          <TokenSection me={me} tokens={value[0].tokens} actions={actions} />
        </>
      )}
    </div>
  );
}

function OutcomeBanner({ issued, error }: Outcome): JSX.Element | null {
  if (error) {
    return (
      <p class="banner bad outcome" role="alert">
        {error}
      </p>
    );
  }
  if (!issued) return null;
  return (
    <p class="banner outcome" role="status">
      Copy this token now, because it is never shown again: <code>{issued.token}</code>
      {issued.expires && ` It expires on ${formatDateTime(issued.expires)}.`}
    </p>
  );
}
