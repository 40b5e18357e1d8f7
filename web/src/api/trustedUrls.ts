// The Content-Security-Policy accepts a worker's URL only from a Trusted Types policy.

const policy = window.trustedTypes?.createPolicy("worker", {
  createScriptURL: (url) => (/^\/\w+\.js$/.test(url) ? url : ""),
});

/** The DOM's types do not know trusted URLs, so the result passes for a string. */
export function trustedWorkerUrl(url: string): string {
  return (policy?.createScriptURL(url) ?? url) as string;
}
