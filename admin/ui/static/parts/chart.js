// A line chart over time. uPlot draws it; the legend is ours, so that the figures can be read without a pointer.
import { clock, compact } from '../lib/format.js';
import { align } from '../lib/samples.js';
import { useStore } from '../lib/store.js';
import { theme } from '../lib/theme.js';
import { html, useLayoutEffect, useRef, useState } from '../lib/view.js';

const HEIGHT = 160;

/** A canvas cannot read CSS variables. */
function resolveColour(element, name) {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color;
}

function options(element, series, onHover) {
  const colour = (name) => resolveColour(element, name);
  const axis = {
    stroke: colour('muted'),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: colour('line'), width: 1 },
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 30, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _min, max) => [0, Math.max(max * 1.1, 4)] } },
    axes: [
      { ...axis, size: 26, space: 90, incrs: [5, 10, 15, 30, 60, 120, 300, 600], grid: { show: false }, values: (_, ticks) => ticks.map((s) => clock(s * 1000)) },
      { ...axis, size: 48, values: (_, ticks) => ticks.map(compact) },
    ],
    series: [{}, ...series.map((s) => ({ stroke: colour(s.colour), width: 1.75, dash: s.dash, points: { show: false } }))],
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx)] },
  };
}

/** Each of series is { label, colour, dash, now, history }. Their number and colours must not change. */
export function Chart({ label, series, format }) {
  const element = useRef(null);
  const plot = useRef(null);
  const [hovered, setHovered] = useState(null);
  const currentTheme = useStore(theme);
  const data = align(series.map((s) => s.history));

  useLayoutEffect(() => {
    const target = element.current;
    plot.current = new window.uPlot(options(target, series, setHovered), data, target);
    const resizes = new ResizeObserver(() => plot.current.setSize({ width: target.clientWidth, height: HEIGHT }));
    resizes.observe(target);
    return () => {
      resizes.disconnect();
      plot.current.destroy();
    };
  }, [currentTheme]);
  useLayoutEffect(() => plot.current.setData(data), [series]);

  return html`
    <figure class="chart">
      <figcaption>
        ${series.map((s, i) => html`
          <span><i style=${{ borderColor: `var(--${s.colour})`, borderTopStyle: s.dash ? 'dotted' : 'solid' }}></i>
            ${s.label} <b>${format(hovered == null ? s.now : data[i + 1][hovered])}</b></span>`)}
        ${hovered != null && html`<span class="muted">at ${clock(data[0][hovered] * 1000)}</span>`}
      </figcaption>
      <div class="plot" ref=${element} role="img" aria-label=${label}></div>
      ${data[0].length < 2 && html`<p class="empty">No history yet.</p>`}
    </figure>`;
}
