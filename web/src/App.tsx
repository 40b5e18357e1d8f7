// The app's frame, and the choice of which page to show for the current route.

import type { JSX } from "preact";

import { identity, identityError } from "./api/identity";
import type { Identity } from "./api/types";
import { Board } from "./board/Board";
import { searchScope } from "./dialogs";
import { useRestoredPlace } from "./place";
import { FileHistory } from "./review/FileHistory";
import { route } from "./route";
import { TranscriptPage } from "./transcript/TranscriptPage";
import { Loading, Notice } from "./ui/Notice";
import { Admin } from "./admin/Admin";
import { Audit } from "./views/Audit";
import { HelpDialog } from "./views/HelpDialog";
import { SearchDialog } from "./views/SearchDialog";
import { SignIn } from "./views/SignIn";
import { TopBar } from "./views/TopBar";
import { UsagePage } from "./views/UsagePage";
import { Wall } from "./views/Wall";
import { WorkItem } from "./views/WorkItem";
import { WorkItems } from "./views/WorkItems";
import { Workspace } from "./views/Workspace";
import { Workspaces } from "./views/Workspaces";
import { Warnings } from "./views/Warnings";

export function App(): JSX.Element {
  const me = identity.value;
  useRestoredPlace();
  return (
    <>
      <TopBar />
      <Warnings />
      {/* The key discards every page's state when a different user signs in. */}
      <main key={me?.actor}>{me ? <CurrentPage me={me} /> : <Unidentified />}</main>
      <HelpDialog />
      {me && searchScope.value && <SearchDialog me={me} />}
    </>
  );
}

/** Shown until the service has said who the user is. */
function Unidentified(): JSX.Element {
  if (identity.value === null) return <SignIn />;
  if (!identityError.value) return <Loading what="the dashboard" />;
  return (
    <Notice title="The service does not answer" tone="bad">
      {identityError.value} This page keeps trying.
    </Notice>
  );
}

function CurrentPage({ me }: { me: Identity }): JSX.Element {
  const [view, first, second] = route.value.path;
  switch (view) {
    case undefined:
      return <Board me={me} />;
    case "wall":
      return <Wall me={me} />;
    // #/t/<transcript>
    case "t":
      return <TranscriptPage key={first} id={first ?? ""} />;
    // #/w, #/w/<workspace> or #/w/<workspace>/<transcript>
    case "w":
      if (!first) return <Workspaces me={me} />;
      if (!second) return <Workspace key={first} id={first} me={me} />;
      return <TranscriptPage key={`${first}/${second}`} workspace={first} id={second} />;
    // #/work or #/work/<work item>
    case "work":
      return first ? <WorkItem key={first} name={first} /> : <WorkItems />;
    case "history":
      return <FileHistory me={me} />;
    case "usage":
      return <UsagePage me={me} />;
    case "audit":
      return <Audit me={me} />;
    case "admin":
      return <Admin me={me} />;
    case "sign-in":
      return <SignIn />;
    default:
      return (
        <Notice title="There is no such page">
          Go to the <a href="#/">board</a>.
        </Notice>
      );
  }
}
