// Back and Forward return to the place in a page. The browser would try that before the rows have come.

history.scrollRestoration = 'manual';

/** @typedef {{top: number, link: string | null | undefined}} Place */

/** @type {Map<number, Place>} */
const places = new Map();

/** @type {number | undefined} */
let entry;

/** @type {Place | undefined} */
let due;

/** turn is called when the address has changed, while the last page is still drawn. */
export function turn() {
  if (entry !== undefined) {
    places.set(entry, due ?? { top: scrollY, link: document.activeElement?.closest('main tbody a')?.getAttribute('href') });
  }
  if (!history.state) history.replaceState(Math.random(), '');
  entry = /** @type {number} */ (history.state);
  due = places.get(entry);
}

/** arrive is called when the page has been drawn for the present address. */
export function arrive() {
  if (!due) return;
  const { top, link } = due;
  due = undefined;
  const links = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('main tbody a'));
  [...links].find((each) => each.getAttribute('href') === link)?.focus({ preventScroll: true });
  scrollTo(0, top);
}
