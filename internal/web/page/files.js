// The project's files at any moment.
import { get, url } from './api.js'
import { diffView, foldedView } from './diff.js'
import { fill, h, refill, tickets } from './dom.js'
import { baseName, bytes, count, pathPrefix, pathText, visible, when } from './format.js'
import { icon } from './icons.js'
import { momentField, momentName } from './moments.js'
import { badge, button, empty, fillFrom, iconButton, longList, note } from './parts.js'
import { restore } from './reversal.js'
import { currentPath, go, href, param, pathParams } from './route.js'
import { project } from './state.js'

/** @param {string} ref @param {PathName} name */
const place = (ref, name) => ({ view: 'files', ref, ...pathParams(name) })

/** @returns {View} */
export function filesView() {
  const [bar, body] = [h('div', 'sheet-bar'), h('div')]
  const takeTicket = tickets()
  /** The newest step that the moment includes. */
  let step = project.newest_step

  const travel = (/** @type {number} */ by) => {
    if (step + by < 0 || step + by > project.newest_step) return
    step += by
    go(place(`@${step}`, currentPath()), { replace: true })
  }

  async function show() {
    if (!project.recorded) {
      fill(body, empty('folder', 'No files are saved yet', 'Save a checkpoint, or run `checkpoint setup` and start Claude Code in this folder.'))
      return
    }
    const [ref, name, isNewest] = [param('ref') ?? 'now', currentPath(), takeTicket()]
    const field = momentField('At', ref)
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault()
      go(place(field.ref(), name))
    }
    refill(bar, crumbs(ref, name), h('form', { class: 'tools', onsubmit }, field.element,
      iconButton('back', 'One step earlier', () => travel(-1)), iconButton('chevron', 'One step later', () => travel(1))))
    await fillFrom(body, async () => {
      /** @type {Place} */
      const found = await get('files', { ref, ...pathParams(name) })
      if (isNewest()) step = found.step
      return placeView(ref, found)
    }, isNewest)
  }

  return { element: h('div', 'scroller', h('div', 'sheet', bar, body)), show, keys: { j: () => travel(-1), k: () => travel(1) } }
}

/** @param {string} ref @param {PathName} name */
const crumbs = (ref, name) =>
  h('h1', 'crumbs', h('a', { href: href(place(ref, { path: '' })) }, visible(baseName(project.root))),
    pathText(name).split('/').map((part, i) => part && [h('span', 'muted', '/'), h('a', { href: href(place(ref, pathPrefix(name, i + 1))) }, part)]))

/** @param {string} ref @param {Place} found */
function placeView(ref, found) {
  const history = found.path && h('a', { class: 'button', href: href(pathParams(found)) }, icon('history'), 'History')
  if (found.kind === 'absent') return empty('file', 'Not there at this moment', 'Its history shows when it came and went.', history)
  if (found.kind === 'skipped') return empty('lock', 'Not saved', `Snapshots leave this out: ${found.why}. See \`checkpoint ignore\`.`)
  const size = found.kind === 'folder' ? count(found.entries.length, 'item') : bytes(found.size)
  const moment = ref === 'now' ? 'as it is now' : `${momentName(ref)}, ${when(found.time)}`
  return [
    found.stale && note('warn', 'It kept changing, so this version may be older than the moment.'),
    h('article', 'card',
      h('header', 'roomy', h('span', 'muted clip', `${size} · ${moment}`), h('div', 'tools', history,
        ref !== 'now' && button(found.path ? 'Restore' : 'Restore everything', () => restore(ref, momentName(ref), found.path ? found : undefined), { icon: 'restore' }))),
      found.kind === 'folder' ? listing(ref, found.entries) : content(ref, found)),
  ]
}

/** @param {string} ref @param {PlaceEntry[]} entries */
function listing(ref, entries) {
  const rank = (/** @type {PlaceEntry} */ entry) => ({ folder: 0, file: 1, link: 1, skipped: 2, absent: 2 })[entry.kind]
  if (entries.length === 0) return h('div', 'notice', 'An empty folder.')
  return longList('rows listing', entries.toSorted((a, b) => rank(a) - rank(b)), (entry) => {
    const name = h('span', 'clip', baseName(pathText(entry)))
    if (entry.kind === 'skipped') return h('div', 'muted', icon('lock'), name, h('span', 'aside', `not saved: ${entry.why}`))
    return h('a', { href: href(place(ref, entry)) }, icon(entry.kind === 'absent' ? 'file' : entry.kind), name, entry.folded && badge(entry.folded),
      h('span', 'aside', entry.kind === 'folder' ? count(entry.size, 'file') : bytes(entry.size)))
  }, 500)
}

/** @param {string} ref @param {Place} found */
function content(ref, found) {
  const body = h('div', 'card-body')
  /** @type {Params} */
  const asked = { ref, ...pathParams(found) }
  const draw = (/** @type {Place} */ { content: file }) => file && diffView(file, { plain: true, whole: true, content: () => url('content', asked), more: load })
  const load = (/** @type {Params} */ params) => fillFrom(body, async () => draw(await get('files', Object.assign(asked, params))))
  fill(body, found.folded ? foldedView(found.folded, () => load({ reveal: true })) : draw(found))
  return body
}
