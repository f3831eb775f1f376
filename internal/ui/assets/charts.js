import { h } from './dom.js';
import { duration, number, sum } from './format.js';

const fewestSlots = 24;
const sampleMs = 5000;
const height = 40;

export function tile(label, value, ...more) {
  return h('div.card.tile', h('span.muted', label), h('strong', number(value)), more);
}

// chart draws one field of the samples as columns, the newest at the right.
export function chart(label, series, field, tone) {
  const samples = series?.samples ?? [];
  const slots = Math.max(fewestSlots, samples.length);
  const peak = Math.max(0, ...samples.map((sample) => sample[field]));
  const span = samples.length ? `last ${duration(samples.length * sampleMs)}` : 'no samples yet';
  const columns = samples.map((sample, i) => {
    const size = Math.max(1.5, (height * sample[field]) / peak);
    return sample[field] > 0 && h('rect', { key: sample.at, x: slots - samples.length + i, y: height - size, width: 0.85, height: size },
      h('title', `${number(sample[field])} at ${new Date(sample.at).toLocaleTimeString()}`));
  });
  return tile(`${label}, ${span}`, sum(samples, field),
    h('svg.chart', { class: tone, viewBox: `0 0 ${slots} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': `${label}: at most ${peak} in ${duration(sampleMs)}` }, columns));
}
