import type { JSX } from "preact";

import { reconnecting } from "../api/changes";
import { token } from "../api/client";
import { identity, signOut } from "../api/identity";
import { canNotify, needy, notifying, switchNotifications } from "../board/attention";
import { helpIsOpen, paletteIsOpen } from "../keys";
import { switchTheme } from "../preferences";
import { link, route } from "../route";

const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l1.500 2h-15zM10 21h4",
  theme: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18v18M12 8h7M12 12h9M12 16h7",
  keys: "M3 6h18v12H3zM7 10h.010M11 10h.010M15 10h.010M8 14h8",
};

function IconButton(props: {
  icon: string;
  label: string;
  pressed?: boolean;
  onClick: () => void;
}): JSX.Element {
  return (
    <button
      class="icon"
      aria-label={props.label}
      title={props.label}
      aria-pressed={props.pressed}
      onClick={props.onClick}
    >
      <svg viewBox="0 0 24 24" aria-hidden>
        <path d={props.icon} />
      </svg>
    </button>
  );
}

export function TopBar(): JSX.Element {
  const me = identity.value;
  const places: [string, string, unknown][] = [
    ["", "Board", me],
    ["wall", "Wall", me],
    ["work", "Work items", me?.service === "node" && me.readsApi],
    ["w", "Workspaces", me?.workspaces.length],
    ["usage", "Usage", me],
    ["audit", "Audit", me?.role === "admin"],
  ];
  const here = route.value.path[0] ?? "";
  return (
    <header class="top">
      <a class="brand" href="#/">
        <img src="/icon.svg" alt="" /> loggia
      </a>
      {me?.demo && (
        <span class="chip demo" title="These sessions are invented">
          Demo
        </span>
      )}
      <nav aria-label="Main">
        {places
          .filter(([, , offered]) => offered)
          .map(([path, label]) => (
            <a key={path} href={link([path])} aria-current={path === here ? "page" : undefined}>
              {label}
              {!path && needy.value.length > 0 && (
                <span class="count needy" title="Sessions that need you">
                  {needy.value.length}
                </span>
              )}
            </a>
          ))}
      </nav>
      <span class="connection" role="status">
        {me && reconnecting.value && "Reconnecting… Check that loggia is running."}
      </span>
      {me && (
        <IconButton
          icon={ICONS.search}
          label="Search (Ctrl K)"
          onClick={() => (paletteIsOpen.value = true)}
        />
      )}
      {me && canNotify && (
        <IconButton
          icon={ICONS.bell}
          label="Desktop notifications"
          pressed={Boolean(notifying.value)}
          onClick={switchNotifications}
        />
      )}
      <IconButton icon={ICONS.theme} label="Switch between light and dark" onClick={switchTheme} />
      <IconButton icon={ICONS.keys} label="Keys" onClick={() => (helpIsOpen.value = true)} />
      {token.value ? (
        <button onClick={signOut}>Sign out</button>
      ) : (
        me && !me.demo && <a href="#/sign-in">Sign in</a>
      )}
    </header>
  );
}
