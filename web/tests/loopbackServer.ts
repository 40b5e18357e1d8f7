// An HTTP server that a test runs on a free loopback port.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export class LoopbackServer {
  protected readonly server = createServer();
  url = "";

  async listen(host = "127.0.0.1") {
    await once(this.server.listen(0, host), "listening");
    this.url = `http://${host}:${(this.server.address() as AddressInfo).port}`;
  }

  async stop() {
    const closed = once(this.server.close(), "close");
    this.server.closeAllConnections();
    await closed;
  }
}
