// How the latest tasks of an app or pod came to their end.

import { h } from './dom.js';
import { duration, taskState } from './format.js';
import { to } from './route.js';
import { may } from './session.js';
import { ago, card, link, pagedTable } from './widgets.js';

/** @type {(ending: Ending) => number} */
const lasted = ({ launched, at }) => Date.parse(at) - Date.parse(launched);

/** @param {Service} service */
export function endingsCard({ id, endings = [] }) {
  /** @type {Column<Ending>[]} */
  const columns = [
    ['Index', (ending) => ending.index, 'tight', (ending) => ending.index],
    ['How', (ending) => h('span.badge', { class: ending.failed && 'bad' }, taskState(ending.state)), 'tight bare', (ending) => ending.state],
    ['Why', (ending) => (ending.killReason ? [ending.killReason, ending.message && h('div.note', ending.message)] : ending.message), 'long bare'],
    ['Exit code', (ending) => ending.exitCode, 'num', (ending) => ending.exitCode ?? -1],
    ['Host', (ending) => ending.host, '', (ending) => ending.host],
    ['Lasted', (ending) => duration(lasted(ending)), 'num muted', lasted],
    ['Ended', (ending) => ago(ending.at), 'num muted', (ending) => ending.at],
    ['', (ending) => may('deploy', id) && link(to.service(id, { tab: 'logs', task: ending.taskId, file: ending.failed ? 'stderr' : '' }), 'Logs'), 'num tight'],
  ];
  return endings.length > 0 && h('div.endings', card('Recent endings', pagedTable('endings', columns, endings, (/** @type {Ending} */ ending) => ending.taskId)));
}
