// A real OpenID provider, `oidc-provider`, with one client and a sign-in page that needs no password.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

import { LoopbackServer } from "./loopbackServer";

/** The claims about each person, keyed by the name that the person signs in with. */
export type People = Record<
  string,
  {
    email: string;
    email_verified: boolean;
    groups?: string[];
    preferred_username?: string;
    updated_at?: string;
  }
>;

const LIFETIME_SECONDS = 3600;
const LOGIN_PATH = "/login";
// The package's own pages load a font from the internet, so none of them is used.
const LOGIN_PAGE = `<!doctype html><title>Identity provider</title>
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form>`;

export class IdentityProvider extends LoopbackServer {
  readonly clientId = "loggia";
  readonly clientSecret = randomUUID();

  serve(redirectUrl: string, people: People) {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const expiring = ["AccessToken", "Grant", "IdToken", "Interaction", "Session"];
    const provider = new Provider(this.url, {
      clients: [
        {
          client_id: this.clientId,
          client_secret: this.clientSecret,
          redirect_uris: [redirectUrl],
        },
      ],
      claims: {
        email: ["email", "email_verified"],
        groups: ["groups"],
        profile: ["preferred_username", "updated_at"],
      },
      findAccount: (_context: unknown, sub: string) => ({
        accountId: sub,
        claims: () => ({ sub, ...people[sub] }),
      }),
      pkce: { required: () => true },
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
      ttl: Object.fromEntries(expiring.map((name) => [name, LIFETIME_SECONDS])),
      features: { devInteractions: { enabled: false } },
      interactions: { url: () => LOGIN_PATH },
      renderError: (context: { body: unknown }, error: unknown) => (context.body = error),
    });
    const serveProtocol = provider.callback();
    this.server.on("request", (request, response) => {
      if (request.url !== LOGIN_PATH) serveProtocol(request, response);
      else if (request.method === "POST") void logIn(provider, request, response);
      else response.writeHead(200, { "Content-Type": "text/html" }).end(LOGIN_PAGE);
    });
  }
}

/** Takes the account that was typed in, and consents to whichever scopes the client asked for. */
async function logIn(provider: Provider, request: IncomingMessage, response: ServerResponse) {
  const accountId = new URLSearchParams(await text(request)).get("account");
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}
