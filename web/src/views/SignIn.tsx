// The form for signing in, with a pasted token or through single sign-on.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get } from "../api/client";
import { authError, signIn, startSingleSignOn } from "../api/identity";
import type { SignInMethods } from "../api/types";
import { Banner } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";

export function SignIn(): JSX.Element {
  const [pasted, setPasted] = useState("");
  const { value: methods, error } = useLoad(() => get<SignInMethods>("/api/v1/sign-in"), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    void signIn(pasted);
  };
  return (
    <form class="sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      {authError.value && (
        <p class="banner bad" role="alert">
          {authError.value}
        </p>
      )}
      {error && (
        <Banner tone="warn">Cannot tell whether single sign-on is set up. {error.message}</Banner>
      )}
      {methods?.oidc && (
        <button type="button" class="primary" onClick={startSingleSignOn}>
          Continue with single sign-on
        </button>
      )}
      {methods?.service === "node" && (
        <p>
          On the machine where loggia runs, <code>loggia open</code> makes a link that signs you in.
          Paste that link, or a token from <code>loggia token create --role read</code>. To answer
          agents too, use <code>--role answer</code>.
        </p>
      )}
      {methods?.service === "gateway" && (
        <p>
          Paste a token from this gateway's admin, who can make one on the Access page. The first
          token comes from <code>loggia token create --role admin</code>, run with the gateway's{" "}
          <code>--data-dir</code> or <code>--database</code>.
        </p>
      )}
      <label>
        Token or sign-in link
        <input
          type="password"
          required
          autocomplete="off"
          placeholder="lga_…"
          value={pasted}
          onInput={({ currentTarget }) => setPasted(currentTarget.value)}
        />
      </label>
      <button class={methods?.oidc ? undefined : "primary"}>Sign in</button>
    </form>
  );
}
