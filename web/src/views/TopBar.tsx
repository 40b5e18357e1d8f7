// The bar at the top of every page: navigation, the connection's status, and global buttons.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { reconnecting } from "../api/changes";
import { token } from "../api/client";
import { identity, signOut } from "../api/identity";
import type { Identity } from "../api/types";
import { canNotify, notificationsEnabled, toggleNotifications } from "../board/notifications";
import { sessionsNeedingAttention } from "../board/sessions";
import { helpIsOpen, searchScope } from "../dialogs";
import { link, route } from "../route";
import { toggleTheme } from "../theme";

/** SVG path data, on a grid of 24 by 24. */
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

/** Lists the pages that this user can use. */
function navigationLinks(me: Identity): { path: string; label: string }[] {
  const links = [
    { path: "", label: "Board", visible: true },
    { path: "wall", label: "Wall", visible: true },
    { path: "work", label: "Work items", visible: me.service === "node" && me.readsApi },
    { path: "w", label: "Workspaces", visible: me.workspaces.length > 0 },
    { path: "history", label: "Files", visible: true },
    { path: "usage", label: "Usage", visible: true },
    { path: "audit", label: "Audit", visible: me.role === "admin" },
    { path: "admin", label: "Access", visible: me.role === "admin" },
  ];
  return links.filter(({ visible }) => visible);
}

export function TopBar(): JSX.Element {
  const me = identity.value;
  const links = me ? navigationLinks(me) : [];
  const attentionCount = reconnecting.value ? 0 : sessionsNeedingAttention.value.length;
  const currentPath = route.value.path[0] ?? "";
  const nav = useRef<HTMLElement>(null);
  useEffect(() => {
    nav.current
      ?.querySelector("[aria-current]")
      ?.scrollIntoView({ inline: "center", block: "nearest" });
  }, [currentPath, links.length]);
  return (
    <header class="top-bar">
      <a class="brand" href="#/">
        <img src="/icon.svg" alt="" /> loggia
      </a>
      {me?.demo && (
        <span class="chip demo" title="These sessions are invented">
          Demo
        </span>
      )}
      <nav aria-label="Main" ref={nav}>
        {links.map(({ path, label }) => (
          <a
            key={path}
            href={link([path])}
            aria-current={path === currentPath ? "page" : undefined}
          >
            {label}
            {!path && attentionCount > 0 && (
              <span class="count attention" title="Sessions that need you">
                {attentionCount}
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
          onClick={() => (searchScope.value = "everything")}
        />
      )}
      {me && canNotify && (
        <IconButton
          icon={ICONS.bell}
          label="Desktop notifications"
          pressed={Boolean(notificationsEnabled.value)}
          onClick={toggleNotifications}
        />
      )}
      <IconButton icon={ICONS.theme} label="Switch between light and dark" onClick={toggleTheme} />
      <span class="keys">
        <IconButton icon={ICONS.keys} label="Keys" onClick={() => (helpIsOpen.value = true)} />
      </span>
      {me?.name && (
        <bdi class="chip user-name" title={`Signed in as ${me.name}`}>
          {me.name}
        </bdi>
      )}
      {token.value ? (
        <button onClick={signOut}>Sign out</button>
      ) : (
        me && !me.demo && <a href="#/sign-in">Sign in</a>
      )}
    </header>
  );
}
