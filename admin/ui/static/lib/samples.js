// Turns the API's samples into what a chart draws.

/** A count's history as [seconds, value] pairs, oldest first. */
export const levels = (details) => (details?.samples ?? []).map((s) => [s.timestamp / 1000, s.sample]).reverse();

/** The same for the rate of a running total. A total that fell has started again, which leaves a gap. */
export function rates(details) {
  const totals = levels(details);
  return totals.slice(1).map(([time, total], i) => {
    const [earlier, before] = totals[i];
    return [time, total < before ? null : (total - before) / (time - earlier)];
  });
}

/** Lines up several histories: an array of times, then an array of values for each. */
export function align(histories) {
  const times = [...new Set(histories.flat().map(([time]) => time))].sort((a, b) => a - b);
  return [times, ...histories.map((history) => {
    const values = new Map(history);
    return times.map((time) => values.get(time) ?? null);
  })];
}
