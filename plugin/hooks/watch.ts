// Follows the pause markers and the fault notes. Looking costs a few stats, and starts no process.
import type { EngineInterface, On } from 'claude-code'
import { ask, type Watched } from './binary'
import { session } from './session'

const busyMs = 50
const idleMs = 500
/** How many looks pass before a binary that did not answer is asked again. */
const looksPerRetry = 60

const pausedStatus = 'paused · type a message (any non-/check command resumes) or /check:resume'

let known: { id: string; paths?: Watched; looks: number } | undefined
let shownPaused = false
let failed = false

export async function watch($: EngineInterface) {
  await look($)
  $.clock.every(idleMs, () => look($))
}

/** Watches closely while a turn runs, so that a pause from elsewhere ends it. */
export function turnBegan($: EngineInterface, turnId: string) {
  session.turn = turnId
  void look($) // the prompt may have lifted a pause, or come with a new session id
  const timer = $.clock.every(busyMs, async () => {
    if (session.turn !== turnId) return timer.cancel()
    if (!(await isPaused($)) || session.turn !== turnId) return
    if (await stopTurn($)) $.ui.log('Paused from outside this session. Stopped the running turn.')
    await look($)
  })
}

/** Ends the running turn, and reports whether there was one. */
export async function stopTurn($: EngineInterface): Promise<boolean> {
  const turnId = session.turn
  session.turn = undefined
  if (!turnId) return false
  return $.turn.abort({ turnId }).then(() => true, () => false)
}

/** Brings the label and the status line up to date, and reports whether the session is paused. */
export async function look($: EngineInterface): Promise<boolean> {
  await greet($)
  const faults = known?.paths?.faults
  const failing = !faults || (await Promise.all(faults.map(path => exists($, path)))).includes(true)
  const paused = await isPaused($)
  if (paused !== shownPaused) $.ui.status(paused ? pausedStatus : undefined)
  if (paused !== shownPaused || failing !== failed) $.ui.invalidate('ui.render')
  shownPaused = paused
  failed = failing
  return paused
}

async function isPaused($: EngineInterface): Promise<boolean> {
  const markers = known?.paths?.markers
  if (!markers) return false
  return (await exists($, markers.session)) || ((await exists($, markers.all)) && !(await exists($, markers.resumed)))
}

/** Gives a sign of life for each new session id, and learns which files to look at. */
async function greet($: EngineInterface) {
  const id = await $.session.id()
  if (known?.id === id && (known.paths || ++known.looks < looksPerRetry)) return
  known = { id, paths: await ask($, 'hello', {}, id).catch(() => undefined), looks: 0 }
}

// The hook holds calls when a marker cannot be read, so here a doubt need not stop the turn.
function exists($: EngineInterface, path: string): Promise<boolean> {
  return $.fs.exists(path).catch(() => false)
}

export function drawLabel(on: On) {
  on('ui.render', { component: 'SessionMode' }, ($, e, next) => {
    const label = shownPaused ? 'check: paused' : failed ? 'check: recording FAILED' : 'check: recording'
    return next({ ...e, props: { ...e.props, modes: [...e.props.modes, label] } })
  })
}
