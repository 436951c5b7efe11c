// Follows the pause markers and the fault notes. Looking costs a few stats, and starts no process.
import type { EngineInterface, On } from 'claude-code'
import { ask } from './binary'
import { session } from './session'

const busyMs = 50
const idleTicks = 10
const retryTicks = 600

const pausedStatus = 'paused · type a message (any non-/check command resumes) or /check:resume'

let known: { id: string; paths?: Awaited<ReturnType<typeof ask<'hello'>>>; tick: number } | undefined
let failed = false
let ticks = 0
let looking = false

export async function watch($: EngineInterface) {
  await look($)
  $.clock.every(busyMs, async () => {
    const thorough = ++ticks % idleTicks === 0
    if (looking || !(thorough || session.turn)) return
    looking = true
    try {
      const turn = session.turn
      if ((await look($, thorough)) && turn && turn === session.turn && (await stopTurn($))) {
        $.ui.log('paused from outside this session. Stopped the running turn.')
      }
    } finally {
      looking = false
    }
  })
}

export async function turnBegan($: EngineInterface, turnId: string) {
  session.turn = turnId
  await look($)
}

/** Ends the running turn, and reports whether there was one. */
export async function stopTurn($: EngineInterface): Promise<boolean> {
  const turnId = session.turn
  session.turn = undefined
  if (!turnId) return false
  return $.turn.abort({ turnId }).then(() => true, () => false)
}

/** Brings the label and the status line up to date, and reports whether the session is paused. */
export async function look($: EngineInterface, thorough = true): Promise<boolean> {
  if (thorough) await greet($)
  const paths = known?.paths
  let paused = false
  let failing = !paths || (failed && !thorough)
  if (paths) {
    const { markers } = paths
    paused = (await exists($, markers.session)) || ((await exists($, markers.all)) && !(await exists($, markers.resumed)))
    if (thorough) failing = (await Promise.all(paths.faults.map(path => exists($, path)))).includes(true)
  }
  if (paused !== session.paused) $.ui.status(paused ? pausedStatus : undefined)
  if (paused !== session.paused || failing !== failed) $.ui.invalidate('ui.render')
  session.paused = paused
  failed = failing
  return paused
}

/** Gives a sign of life for each new session id, and learns which files to look at. */
async function greet($: EngineInterface) {
  const id = await $.session.id()
  if (known?.id === id && (known.paths || ticks - known.tick < retryTicks)) return
  known = { id, paths: await ask($, 'hello', {}, id).catch(() => undefined), tick: ticks }
}

// The hook holds calls when a marker cannot be read, so here a doubt need not stop the turn.
function exists($: EngineInterface, path: string): Promise<boolean> {
  return $.fs.exists(path).catch(() => false)
}

export function drawLabel(on: On) {
  on('ui.render', { component: 'SessionMode' }, ($, e, next) => {
    const label = session.paused ? 'check: paused' : failed ? 'check: recording FAILED' : 'check: recording'
    return next({ ...e, props: { ...e.props, modes: [...e.props.modes, label] } })
  })
}
