// A page is {title, section, everyMs, load(query), view(data, query, cluster)}. It lives while
// the address keeps its path, and is loaded again when the query changes and as time passes.

import { hostPage } from './agents.js';
import { get } from './api.js';
import { appsPage } from './apps.js';
import { auditPage } from './audit.js';
import { clusterPage } from './cluster.js';
import { deploymentPage, deploymentsPage } from './deployments.js';
import { h, render } from './dom.js';
import { editorPage } from './editor.js';
import { jobsPage } from './jobs.js';
import './keys.js';
import { arrive, turn } from './place.js';
import { Poll } from './poll.js';
import { problemsPage } from './problems.js';
import { current, to } from './route.js';
import { servicePage } from './service.js';
import { identify, signInForm } from './session.js';
import { clusterNotices, topBar } from './shell.js';
import { volumesPage } from './volumes.js';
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
    case 'agent': return hostPage();
    case 'problems': return problemsPage();
    case 'jobs': return jobsPage();
    case 'volumes': return volumesPage();
    case 'audit': return auditPage();
    default: return { title: 'Not found', section: 'none', load: async () => ({}), view: () => notFound('There is no such page.') };
  }
}

function notFound(why) {
  return card('', empty('Not found', why, link(to.group('/'), 'Go to the apps')));
}

function content({ page, poll: { data, error } }) {
  if (error?.status === 404) return notFound(error.message);
  if (error?.status === 403) return card('', empty('Not allowed', error.message, link(to.group('/'), 'Go to the apps')));
  if (!data) return !error && h('p.loading', 'Loading…');
  return page.view(data.answer, data.query, cluster.data);
}

function signedIn() {
  shown.path = cluster.data = cluster.error = undefined;
  navigate();
  cluster.now();
}

function draw() {
  const { page, poll } = shown;
  const signedOut = [poll, cluster].some(({ error }) => error?.status === 401);
  const error = ([403, 404].includes(poll.error?.status) ? undefined : poll.error) ?? cluster.error;
  const doubt = poll.data ? 'What you see may be out of date. ' : '';
  render(document.getElementById('top'), topBar(!signedOut && page.section, cluster));
  render(document.getElementById('notices'), !signedOut && [
    error ? notice('bad', `${error.message} ${doubt}Trying again.`) : cluster.late && notice('warn', `Ekiden is not answering. ${doubt}Still waiting.`),
    cluster.data && !cluster.error && clusterNotices(cluster.data, page.section),
  ]);
  render(main, signedOut ? signInForm(signedIn) : h('div.page', { key: page }, content(shown)));
  if (poll.data?.address === location.hash) arrive();
}

function navigate() {
  turn();
  const route = current();
  const path = route.page + route.id;
  if (shown?.path !== path) {
    const page = open(route);
    const load = async () => {
      const { query } = current();
      const address = location.hash;
      await identify();
      return { query, address, answer: await page.load(query) };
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
addEventListener('redraw', draw);
addEventListener('refresh', () => {
  cluster.now();
  shown.poll.now();
});
navigate();
cluster.now();
