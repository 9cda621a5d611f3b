// Keeps what is on screen up to date, and records where it is not.
import { changes, read } from './api.js';
import { savedStore, store, useStore } from './store.js';
import { useEffect, useState } from './view.js';

const RETRY_SECONDS = 5;

/** Seconds between refreshes; 0 pauses them. */
export const refreshSeconds = savedStore(localStorage, 'refresh', 5);

/** For each answer on screen: the nodes that it lacks, when it came, and the error if it is out of date. */
export const answers = store(new Map());

function record(key, answer) {
  const next = new Map(answers.get());
  if (answer) next.set(key, answer);
  else next.delete(key);
  answers.set(next);
}

/** An error that says nothing about the object asked for, so the last answer is still the best there is. */
export const isOutage = (error) => error.status === 0 || error.status >= 500;

function usePageVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

/**
 * Reads a route now, after each change, and at the refresh interval unless `once` is set.
 * Returns { data, error }. With a null route it reads nothing.
 * When the route changes, the old data stays until the new arrives, so that a list does not flash as one types.
 */
export function usePoll(route, { once = false } = {}) {
  const [state, setState] = useState({});
  const [key] = useState(Symbol);
  const changeCount = useStore(changes);
  const interval = useStore(refreshSeconds);
  const visible = usePageVisible();
  const seconds = once ? 0 : interval;

  useEffect(() => {
    if (!route || !visible) return undefined;
    const stop = new AbortController();
    let timer;
    async function poll() {
      const { data, missing, error } = await read(route, stop.signal).catch((failure) => ({ error: failure }));
      if (stop.signal.aborted) return;
      const outage = error && isOutage(error);
      setState((last) => ({ route, error, data: outage && last.route === route ? last.data : data }));
      record(key, outage ? { ...answers.get().get(key), error } : { missing, at: Date.now() });
      // The wait starts after the answer, so that requests never pile up on a slow node.
      const wait = seconds || (outage || missing?.length ? RETRY_SECONDS : 0);
      if (wait && interval) timer = setTimeout(poll, wait * 1000);
    }
    poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [route, seconds, interval, visible, changeCount]);

  useEffect(() => () => record(key, null), []);
  return state;
}
