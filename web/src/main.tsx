import "./styles/base.css";
import "./styles/board.css";
import "./styles/transcript.css";
import "./styles/text.css";
import "./styles/views.css";

import { render } from "preact";

import { start } from "./api/identity";
import { App } from "./App";
import { callForAttention } from "./board/attention";
import { keepSessions } from "./board/sessions";
import { listenForKeys } from "./keys";

void start();
keepSessions();
callForAttention();
listenForKeys();
render(<App />, document.body);
