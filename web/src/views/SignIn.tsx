// The form for signing in with a pasted token.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { authError, signIn } from "../api/identity";

export function SignIn(): JSX.Element {
  const [pasted, setPasted] = useState("");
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
      <p>
        On the machine where loggia runs, <code>loggia open</code> makes a link that signs you in.
        Or paste a token from <code>loggia token create --role read</code>.
      </p>
      <label>
        Token
        <input
          type="password"
          required
          autocomplete="off"
          placeholder="lga_…"
          value={pasted}
          onInput={({ currentTarget }) => setPasted(currentTarget.value)}
        />
      </label>
      <button class="primary">Sign in</button>
    </form>
  );
}
