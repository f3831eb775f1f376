// Programs write colours and cursor movements for a terminal. In a log they are noise.

const esc = '\x1b';
const bell = '\x07';
const title = `\\][^${bell}${esc}\\n]{0,2000}`;
const whole = new RegExp(`${esc}(?:\\[[0-?]*[ -/]*[@-~]|${title}(?:${bell}|${esc}\\\\)|[ -/]+[0-~]|[0-Z\\\\^-~])`, 'g');
const begun = new RegExp(`${esc}(?:\\[[0-?]{0,64}|${title}${esc}?|[ -/]{1,2})?$`);

/**
 * withoutEscapes holds back a sequence that the text ends within. The rest goes before the next text.
 * @param {string} text
 */
export function withoutEscapes(text) {
  const cleared = text.replace(whole, '');
  const end = cleared.match(begun)?.index ?? cleared.length;
  return { text: cleared.slice(0, end), rest: cleared.slice(end) };
}
