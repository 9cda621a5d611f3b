// Values that several components share.
import { useLayoutEffect, useState } from './view.js';

export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    listen(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** A store that outlives a reload, in localStorage or sessionStorage. */
export function savedStore(storage, key, initial) {
  const saved = store(JSON.parse(storage.getItem(`roost.${key}`)) ?? initial);
  saved.listen((value) => storage.setItem(`roost.${key}`, JSON.stringify(value)));
  return saved;
}

/** Returns a store's value, and renders the component again when it changes. */
export function useStore(source) {
  const [, setSeen] = useState(source.get());
  useLayoutEffect(() => {
    setSeen(source.get());
    return source.listen(setSeen);
  }, [source]);
  return source.get();
}
