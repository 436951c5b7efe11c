import { hold, save } from './actions.js'
import { get, post } from './api.js'
import { auditView } from './audit.js'
import { toast, toasts } from './dialog.js'
import { diskView } from './disk.js'
import { add, fill, h, tickets } from './dom.js'
import { filesView } from './files.js'
import { applyTheme, banners, header, showHeader, showKeys } from './header.js'
import { failure } from './parts.js'
import { go, param } from './route.js'
import { searchView } from './search.js'
import { loadProject, project } from './state.js'
import { tasksView } from './tasks.js'
import { timelineView } from './timeline.js'

/** @type {{name: string, title: string, make: () => View}[]} */
const tabs = [
  { name: 'timeline', title: 'Timeline', make: timelineView },
  { name: 'files', title: 'Files', make: filesView },
  { name: 'search', title: 'Search', make: searchView },
  { name: 'tasks', title: 'Tasks', make: tasksView },
  { name: 'disk', title: 'Disk', make: diskView },
  { name: 'audit', title: 'Audit', make: auditView },
]

const main = h('main')
const trouble = h('div', 'banners')
const takeTicket = tickets()
/** @type {{name: string, project?: string, view: View} | undefined} */
let open

const updateHeader = (/** @type {string} */ name) => showHeader(tabs.map((tab) => [tab.name, tab.title]), name)

async function show() {
  const isNewest = takeTicket()
  const { name, make } = tabs.find((tab) => tab.name === param('view')) ?? { name: 'timeline', make: timelineView }
  try {
    const moved = !open || open.project !== param('project')
    if (moved) await loadProject()
    if (!isNewest()) return
    if (!open || moved || open.name !== name) {
      open = { name, project: param('project'), view: make() }
      fill(main, open.view.element)
    }
    updateHeader(name)
    await open.view.show()
    if (moved) catchUp()
  } catch (error) {
    open = undefined
    fill(main, h('div', 'sheet', failure(error), h('p', '', h('a', { href: '#' }, 'Go to the timeline'))))
  }
}

async function refresh() {
  if (!open) return
  await loadProject()
  updateHeader(open.name)
  await open.view.refresh?.()
}

/** Has what the person did elsewhere recorded. Nothing else on the page makes the recorder look at the files by itself. */
async function catchUp() {
  if (!open || !project.recorded || !project.snapshots) return
  const reply = await post('record').catch(() => undefined) // listen reports a server that has gone
  if (reply && !reply.current) toast('The latest changes could not be recorded. “checkpoint doctor” may say why.')
}

/** Asks, cheaply, whether anything was recorded. A hidden page only says now and then that it is still open. */
async function listen() {
  // A session that dies writes nothing, so everything is also read again at a slow pace.
  const [interval, slowInterval, hiddenInterval] = [1000, 15_000, 60_000]
  let [seen, asked, read] = ['', 0, Date.now()]
  const beat = async () => {
    if (!document.hidden || Date.now() - asked > hiddenInterval) {
      asked = Date.now()
      try {
        const { stamp } = await get('pulse')
        if (seen && (stamp !== seen || asked - read > slowInterval)) {
          await refresh()
          read = asked
        }
        seen = stamp
        fill(trouble)
      } catch (error) {
        if (!trouble.firstChild) fill(trouble, failure(error))
      }
    }
    setTimeout(beat, interval)
  }
  await beat()
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.matches('input, select, textarea')
  if (typing && event.key === 'Escape' && event.target instanceof HTMLElement && !event.target.closest('dialog')) event.target.blur()
  // AltGr, which some layouts need for brackets, comes as Ctrl with Alt.
  if (!open || typing || event.metaKey || event.ctrlKey !== event.altKey || event.defaultPrevented || document.querySelector('dialog')) return
  // Arrows scroll a diff that has the focus.
  if (event.key.startsWith('Arrow') && event.target instanceof Element && event.target.closest('.detail')) return
  const tab = tabs[Number(event.key) - 1]
  /** @type {View['keys']} */
  const everywhere = {
    '?': showKeys,
    '/': () => go({ view: 'search' }),
    s: save,
    p: () => hold(project.sessions.some((session) => session.live && !session.paused) ? 'pause' : 'resume'),
  }
  const act = open.view.keys?.[event.key] ?? everywhere[event.key] ?? (tab && (() => go({ view: tab.name })))
  if (!act) return
  event.preventDefault()
  act()
}

applyTheme()
add(document.body, header, trouble, banners, main, toasts)
addEventListener('hashchange', show)
addEventListener('historychange', () => refresh().catch((error) => fill(trouble, failure(error))))
addEventListener('focus', catchUp)
addEventListener('keydown', onKey)
await listen()
await show()
