// A hook for a button that posts to the service, and needs to show how that went.

import { useState } from "preact/hooks";

import { post, toApiError, token } from "../api/client";

interface Posting {
  isSending: boolean;
  /** Why the last attempt failed, or the empty string. */
  error: string;
  /** Resolves to whether the service accepted the body. */
  send: (body: object) => Promise<boolean>;
}

export function usePost(path: string): Posting {
  const [state, setState] = useState({ isSending: false, error: "" });
  const send = async (body: object): Promise<boolean> => {
    setState({ isSending: true, error: "" });
    try {
      await post(path, body, token.peek());
      setState({ isSending: false, error: "" });
      return true;
    } catch (thrown) {
      const { status, message } = toApiError(thrown);
      const error = status === 0 ? `The service did not answer. ${message}` : message;
      setState({ isSending: false, error });
      return false;
    }
  };
  return { ...state, send };
}
