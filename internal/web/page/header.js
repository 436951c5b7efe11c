import { hold, save } from './actions.js'
import { Dialog } from './dialog.js'
import { h, novelty, refill } from './dom.js'
import { baseName, count, sentence, visible } from './format.js'
import { icon } from './icons.js'
import { button, iconButton, note, prose } from './parts.js'
import { go, href } from './route.js'
import { choice, choose, project } from './state.js'

export const header = h('header', 'top')
export const banners = h('div', 'banners')
const isNew = novelty()

/** @param {[name: string, title: string][]} tabs @param {string} current */
export function showHeader(tabs, current) {
  const live = project.sessions.filter((session) => session.live)
  const paused = live.filter((session) => session.paused).length
  if (!isNew([current, project.projects, project.key, project.recorded, live, warnings(), href({})])) return
  document.title = `${baseName(project.root)} · checkpoint`
  const working = live.length - paused
  refill(header,
    h('a', { class: 'brand', href: href({}), 'aria-label': 'checkpoint' }, icon('flag')),
    projectSwitch(),
    h('nav', { 'aria-label': 'Views' }, tabs.map(([name, title]) =>
      h('a', { href: href({ view: name === 'timeline' ? undefined : name }), 'aria-current': name === current && 'page', 'data-key': name }, title))),
    h('div', 'tools',
      live.length > 0 && h('span', `presence ${paused ? 'paused' : ''}`, paused ? `${count(paused, 'session')} paused` : `${count(working, 'session')} live`),
      working > 0 && button('Pause', () => hold('pause'), { icon: 'pause', kind: 'shrinks', title: 'Pause (p)' }),
      paused > 0 && button('Resume', () => hold('resume'), { icon: 'play', kind: 'shrinks' }),
      button('Save checkpoint', save, { icon: 'flag', kind: 'shrinks', title: 'Save a checkpoint (s)' }),
      iconButton('theme', 'Switch between light and dark', switchTheme),
      iconButton('keyboard', 'Keyboard shortcuts', showKeys)))
  refill(banners, warnings().map((warning) => note('warn', prose(warning))))
}

const warnings = () => [
  project.unfinished && sentence(project.unfinished),
  project.vanished && 'This project’s folder is gone. Restoring a step or a checkpoint brings it back.',
  project.broad && 'This is the home folder or the top of the disk: only the paths that a tool call names are saved.',
  !project.snapshots && 'Files are not being saved, since `CHECKPOINT_SNAPSHOTS` is off.',
].filter((warning) => typeof warning === 'string')

function projectSwitch() {
  const names = project.projects.map(({ root }) => baseName(root))
  const select = h('select', { 'aria-label': 'Project', title: project.root, 'data-key': 'project', onchange: () => go({ project: select.value }) },
    project.projects.map(({ key, root }) =>
      h('option', { value: key, selected: key === project.key }, visible(names.filter((name) => name === baseName(root)).length > 1 ? root : baseName(root)))))
  return h('div', 'project', h('span', { class: 'clip', 'aria-hidden': 'true' }, visible(baseName(project.root))), icon('chevron'), select)
}

export function applyTheme() {
  document.documentElement.dataset.theme = choice('theme') ?? ''
}

function switchTheme() {
  const dark = (choice('theme') ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark'
  choose('theme', dark ? 'light' : 'dark')
  applyTheme()
}

export function showKeys() {
  const keys = [
    ['j k', 'Older and newer step; also the arrow keys'], ['] [', 'Next and previous file'], ['u', 'Undo the step'], ['r', 'Restore everything to before it'],
    ['c', 'Compare two moments; also shift-click a second step'], ['b', 'Browse the files after the step'], ['v', 'Unified or side by side'],
    ['s', 'Save a checkpoint'], ['p', 'Pause or resume'], ['/', 'Search the history'], ['1 – 6', 'Go to a view'], ['?', 'This list'],
  ]
  const title = 'Keyboard shortcuts'
  new Dialog(title).show(title, h('dl', 'keys', keys.map(([names = '', what]) =>
    [h('dt', '', names.split(' ').map((name) => (name === '–' ? name : h('kbd', '', name)))), h('dd', '', what)])))
}
