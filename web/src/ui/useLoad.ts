import { useEffect, useState } from "preact/hooks";

import { asRefusal, type Refusal } from "../api/client";

export interface Loaded<T> {
  value?: T;
  refusal?: Refusal;
}

/** Loads again when `inputs` change, and shows the last value meanwhile. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], every?: number): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    let wanted = true;
    const attempt = (): void =>
      void load().then(
        (value) => wanted && setLoaded({ value }),
        (error: unknown) => wanted && setLoaded({ refusal: asRefusal(error) }),
      );
    attempt();
    const timer = every && setInterval(() => document.hidden || attempt(), every);
    return () => {
      wanted = false;
      clearInterval(timer);
    };
  }, inputs);
  return loaded;
}
