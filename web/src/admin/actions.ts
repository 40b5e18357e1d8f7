// What the sections of the Access page can ask the page to do.

type Kind = "tokens" | "workspaces";

export interface AdminActions {
  /** Resolves to whether the service accepted the body. */
  create: (kind: Kind, body: object) => Promise<boolean>;
  /** Asks the user `question` first. */
  remove: (kind: Kind, id: string, question: string) => void;
}

/** Makes a form's submit handler. `create` gets the fields that are not empty. */
export function onSubmitted(
  create: (fields: Record<string, unknown>) => Promise<boolean>,
): (event: Event) => Promise<void> {
  return async (event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    if (form.ariaBusy) return;
    const filled = [...new FormData(form)].filter(([, value]) => value !== "");
    form.ariaBusy = "true";
    if (await create(Object.fromEntries(filled))) form.reset();
    form.ariaBusy = null;
  };
}
