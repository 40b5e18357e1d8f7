// The dashboard's entry point: starts the background work and renders the app.

import "./styles/base.css";
import "./styles/board.css";
import "./styles/transcript.css";
import "./styles/text.css";
import "./styles/views.css";
import "./styles/review.css";
import "./styles/requests.css";

import { render } from "preact";

import { trackIdentity } from "./api/identity";
import { App } from "./App";
import { notifyWhenAttentionIsNeeded, showAttentionCountInTitle } from "./board/notifications";
import { trackSessions } from "./board/sessions";
import { trackPlaces } from "./place";
import { listenForShortcuts } from "./shortcuts";

void trackIdentity();
trackSessions();
trackPlaces();
showAttentionCountInTitle();
notifyWhenAttentionIsNeeded();
listenForShortcuts();
render(<App />, document.body);
