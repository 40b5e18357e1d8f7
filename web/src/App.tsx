import type { JSX } from "preact";

import { identity, problem } from "./api/identity";
import type { Identity } from "./api/types";
import { Board } from "./board/Board";
import { paletteIsOpen } from "./keys";
import { route } from "./route";
import { TranscriptPanel } from "./transcript/TranscriptPanel";
import { Loading, Notice } from "./ui/Notice";
import { Audit } from "./views/Audit";
import { Help } from "./views/Help";
import { Palette } from "./views/Palette";
import { UsageChart } from "./views/UsageChart";
import { SignIn } from "./views/SignIn";
import { TopBar } from "./views/TopBar";
import { Wall } from "./views/Wall";
import { WorkItem, WorkItems } from "./views/WorkItems";
import { Workspace, Workspaces } from "./views/Workspaces";

export function App(): JSX.Element {
  const me = identity.value;
  return (
    <>
      <TopBar />
      <main key={me?.actor}>
        {me ? (
          <View me={me} />
        ) : me === null ? (
          <SignIn />
        ) : problem.value ? (
          <Notice title="The service does not answer" tone="bad">
            {problem.value} This page keeps trying.
          </Notice>
        ) : (
          <Loading what="the dashboard" />
        )}
      </main>
      <Help />
      {me && paletteIsOpen.value && <Palette me={me} />}
    </>
  );
}

function View({ me }: { me: Identity }): JSX.Element {
  const [view, first, second] = route.value.path;
  switch (view) {
    case undefined:
      return <Board me={me} />;
    case "wall":
      return <Wall />;
    case "t":
      return <TranscriptPanel key={first} id={first ?? ""} />;
    case "w":
      if (!first) return <Workspaces me={me} />;
      if (!second) return <Workspace key={first} id={first} />;
      return <TranscriptPanel key={`${first}/${second}`} workspace={first} id={second} />;
    case "work":
      return first ? <WorkItem key={first} name={first} /> : <WorkItems />;
    case "usage":
      return <UsageChart me={me} />;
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
