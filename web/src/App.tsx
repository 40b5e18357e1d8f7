// The app's frame, and the choice of which page to show for the current route.

import type { JSX } from "preact";

import { identity, authError } from "./api/identity";
import type { Identity } from "./api/types";
import { Board } from "./board/Board";
import { searchIsOpen } from "./dialogs";
import { FileHistory } from "./review/FileHistory";
import { route } from "./route";
import { TranscriptPage } from "./transcript/TranscriptPage";
import { Loading, Notice } from "./ui/Notice";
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

export function App(): JSX.Element {
  const me = identity.value;
  return (
    <>
      <TopBar />
      {/* The key discards every page's state when a different user signs in. */}
      <main key={me?.actor}>{me ? <CurrentPage me={me} /> : <Unidentified />}</main>
      <HelpDialog />
      {me && searchIsOpen.value && <SearchDialog me={me} />}
    </>
  );
}

/** Shown until the service has said who the user is. */
function Unidentified(): JSX.Element {
  if (identity.value === null) return <SignIn />;
  if (!authError.value) return <Loading what="the dashboard" />;
  return (
    <Notice title="The service does not answer" tone="bad">
      {authError.value} This page keeps trying.
    </Notice>
  );
}

function CurrentPage({ me }: { me: Identity }): JSX.Element {
  const [view, first, second] = route.value.path;
  switch (view) {
    case undefined:
      return <Board me={me} />;
    case "wall":
      return <Wall />;
    // #/t/<transcript>
    case "t":
      return <TranscriptPage key={first} id={first ?? ""} />;
    // #/w, #/w/<workspace> or #/w/<workspace>/<transcript>
    case "w":
      if (!first) return <Workspaces me={me} />;
      if (!second) return <Workspace key={first} id={first} />;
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
