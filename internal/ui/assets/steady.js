// Buttons that act without a question. What one does changes the page, so a second
// press would land on another button: Resume for Pause, or the next card's Promote.

import { attempt } from './dialog.js';
import { redraw } from './route.js';
import { button } from './widgets.js';

const settleMs = 700;
let settling = false;

/**
 * @param {string} label
 * @param {() => Promise<unknown>} run
 * @param {object} props
 */
export function steadyButton(label, run, props = {}) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    if (settling || event.detail > 1) return;
    settling = true;
    redraw();
    await attempt(label, run);
    setTimeout(() => {
      settling = false;
      redraw();
    }, settleMs);
  }
  return button(label, onclick, { ...props, 'aria-disabled': settling });
}
