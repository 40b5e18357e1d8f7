// A load balancer with no session affinity, which gives each request to the next replica.

import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";

import { LoopbackServer } from "./loopbackServer";

export class RoundRobinProxy extends LoopbackServer {
  /** The URL of the replica that got the latest request for each method and path. */
  readonly replicaFor = new Map<string, string>();
  /**
   * The steps of signing in take turns among themselves. Each then reaches another replica than
   * the step before it, whatever else the browser requests in between.
   */
  private readonly turns = { signIn: 0, other: 0 };

  balance(replicas: string[]) {
    this.server.on("request", (incoming, outgoing) => {
      const { pathname } = new URL(incoming.url ?? "/", this.url);
      const kind = pathname.startsWith("/api/v1/sign-in") ? "signIn" : "other";
      const replica = replicas[this.turns[kind]++ % replicas.length];
      this.replicaFor.set(`${incoming.method} ${pathname}`, replica);
      forward(incoming, outgoing, replica);
    });
  }
}

function forward(incoming: IncomingMessage, outgoing: ServerResponse, replica: string) {
  const { method, url: path } = incoming;
  const headers = { ...incoming.headers, "x-forwarded-for": incoming.socket.remoteAddress };
  const upstream = request(replica, { method, path, headers, agent: false }, (answer) => {
    // A stream's headers must reach the browser before its first event does.
    outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    pipeline(answer, outgoing, () => upstream.destroy());
  });
  upstream.on("error", () => outgoing.destroy());
  incoming.pipe(upstream);
}
