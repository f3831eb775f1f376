// A page is {title, section, everyMs, load(query), view(data, query, cluster)}. It lives while
// the address keeps its path, and is loaded again when the query changes and as time passes.

import { get } from './api.js';
import { appsPage } from './apps.js';
import { clusterPage } from './cluster.js';
import { deploymentPage, deploymentsPage } from './deployments.js';
import { h, render } from './dom.js';
import { editorPage } from './editor.js';
import './keys.js';
import { Poll } from './poll.js';
import { current, to } from './route.js';
import { servicePage } from './service.js';
import { clusterNotices, topBar } from './shell.js';
import { card, empty, link, notice } from './widgets.js';

const main = document.querySelector('main');
const cluster = new Poll(() => get('/cluster'), draw);
let shown;

function open({ page, id, query }) {
  switch (page) {
    case 'apps': return id ? servicePage(id) : appsPage('/');
    case 'group': return appsPage(id || '/');
    case 'new': return editorPage({ group: query.group }, draw);
    case 'edit': return editorPage({ id }, draw);
    case 'deployments': return id ? deploymentPage(id.slice(1)) : deploymentsPage();
    case 'cluster': return clusterPage();
    default: return { title: 'Not found', load: async () => ({}), view: () => notFound('There is no such page.') };
  }
}

function notFound(why) {
  return card('', empty('Not found', why, link(to.group('/'), 'Go to the apps')));
}

function content({ page, poll: { data, error } }) {
  if (error?.status === 404) return notFound(error.message);
  if (!data) return !error && h('p.loading', 'Loading…');
  return page.view(data.answer, data.query, cluster.data);
}

function draw() {
  const { page, poll } = shown;
  const error = (poll.error?.status === 404 ? undefined : poll.error) ?? cluster.error;
  render(document.getElementById('top'), topBar(page.section, cluster));
  render(document.getElementById('notices'),
    error && notice('bad', `${error.message} ${poll.data ? 'What you see may be out of date. ' : ''}Trying again.`),
    cluster.data && !cluster.error && clusterNotices(cluster.data, page.section));
  render(main, h('div.page', { key: page }, content(shown)));
}

function navigate() {
  const route = current();
  const path = route.page + route.id;
  if (shown?.path !== path) {
    const page = open(route);
    const load = async () => {
      const { query } = current();
      return { query, answer: await page.load(query) };
    };
    shown?.poll.stop();
    if (shown) main.focus({ preventScroll: true });
    shown = { path, page, poll: new Poll(load, draw, page.everyMs) };
    document.title = `${page.title} · Ekiden`;
    scrollTo(0, 0);
    draw();
  }
  shown.poll.now();
}

addEventListener('hashchange', navigate);
addEventListener('refresh', () => {
  cluster.now();
  shown.poll.now();
});
navigate();
cluster.now();
