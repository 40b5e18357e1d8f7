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

/** How the changes on this page went. */
interface Outcome {
  /** Each new token stays until the user leaves, because it can never be shown again. */
  issued: IssuedToken[];
  error?: string;
}

export function Admin({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const [outcome, setOutcome] = useState<Outcome>({ issued: [] });
  const { value, error } = useLoad(
    () => Promise.all([get<Tokens>(`${base}/tokens`), get<WorkspaceList>(`${base}/workspaces`)]),
    [outcome],
  );
  const report = async (change: Promise<IssuedToken | undefined>): Promise<boolean> => {
    const result: Outcome = await change.then(
      (issued) => ({ issued: issued ? [issued] : [] }),
      (thrown: unknown) => ({ issued: [], error: toApiError(thrown).message }),
    );
    setOutcome(({ issued }) => ({ ...result, issued: [...result.issued, ...issued] }));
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

function OutcomeBanner({ issued, error }: Outcome): JSX.Element {
  return (
    <div class="outcome">
      {error && (
        <p class="banner bad" role="alert">
          {error}
        </p>
      )}
      {issued.map((created) => (
        <p key={created.id} class="banner" role="status">
          Copy the token of {created.id} now, because it is never shown again:{" "}
          <code>{created.token}</code>
          {created.expires && ` It expires on ${formatDateTime(created.expires)}.`}
        </p>
      ))}
    </div>
  );
}
