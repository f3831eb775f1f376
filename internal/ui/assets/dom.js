// Pages describe themselves with h(), and render() changes only what differs, so
// focus, selections and scroll positions survive an update. A string is always text.

const svgTags = new Set(['svg', 'path', 'rect', 'title']);
const drawn = new WeakMap();

// h('td.num', {title: 'x'}, children...). The props are optional. Besides attributes and
// on… handlers they may hold key (identity among siblings), style and rendered(element).
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const hasProps = rest[0]?.constructor === Object;
  const props = { ...(hasProps ? rest.shift() : {}) };
  props.class = [...classes, props.class].filter(Boolean).join(' ') || undefined;
  return new Description(tag, props, rest);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

// Without a key, a child is known by its place in the source, in which absent ones count.
function* identify(children, place = '') {
  for (const [i, child] of children.entries()) {
    if (Array.isArray(child)) {
      yield* identify(child, `${place}${i}.`);
    } else if (child instanceof Description) {
      yield [child.props.key ?? `${place}${i}`, child];
    } else if (child || child === 0) {
      yield [`${place}${i}`, new Description('#text', { text: String(child) })];
    }
  }
}

export function render(parent, ...children) {
  const wanted = new Map(identify(children));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const old = drawn.get(node);
    if (old && wanted.get(old.key)?.tag === old.tag) kept.set(old.key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, description] of wanted) {
    const node = kept.get(key) ?? create(description.tag);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    update(node, drawn.get(node)?.props ?? {}, description);
    drawn.set(node, { key, tag: description.tag, props: description.props });
  }
}

function create(tag) {
  if (tag === '#text') return document.createTextNode('');
  return svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
}

function update(node, old, { props, children }) {
  if (!children) {
    if (old.text !== props.text) node.data = props.text;
    return;
  }
  render(node, ...children); // first, since a select's value needs its options
  for (const name of Object.keys({ ...old, ...props })) {
    if (old[name] !== props[name]) set(node, name, props[name]);
  }
  props.rendered?.(node);
}

function set(element, name, value) {
  if (name === 'key' || name === 'rendered') return;
  if (name.startsWith('on')) {
    element[name] = value ?? null;
  } else if (name === 'style') {
    Object.assign(element.style, value);
  } else if (name === 'value') {
    if (element !== document.activeElement) element.value = value ?? ''; // never under the user's fingers
  } else if (name.startsWith('aria-') ? value === undefined : !value && value !== 0) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value);
  }
}
