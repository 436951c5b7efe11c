// Tells the person's prompts from automated ones, which a hook cannot. Only the person's lift a pause.
import type { EngineInterface, On, PromptOrigin, PromptSubmitInput, PromptSubmitResult } from 'claude-code'
import { ask } from './binary'
import { pause } from './pause'
import { session, tell } from './session'
import { look } from './watch'

/** Held prompts that the binary could not keep. */
const unsaved = new Set<string>()

// New kinds of origin keep coming, so the person's are listed. A host such as an editor speaks through "sdk".
export function isPerson(e: { origin: PromptOrigin; isMeta?: true }): boolean {
  return !e.isMeta && ['composer', 'bridge', 'sdk'].includes(e.origin.kind)
}

export function screenPrompts(on: On) {
  on('prompt.submit', async ($, e, next) => {
    await session.pausing
    if (!isPerson(e)) {
      if (e.origin.kind === 'plugin' && e.origin.name === 'check') return next(e)
      if (await isHeld($, e.text)) return { drop: 'paused, so Claude gets this automated message when you resume.' }
    } else if (/^pause[.!]*$/i.test(e.text.trim())) {
      return pauseByWord($, e)
    } else {
      session.typed.add(e.text)
    }
    // Our own slash commands never reach the model, so nothing may ride on them.
    if (e.text.startsWith('/check:')) return next(e)
    const { text } = await ask($, 'held', {}).catch(() => ({ text: '' }))
    const held = text ? [text, ...unsaved] : [...unsaved]
    if (held.length === 0) return next(e)
    const result = await next({ ...e, context: [...(e.context ?? []), ...held] })
    if (result.drop === undefined) {
      unsaved.clear()
      if (text) await ask($, 'release', {})
    }
    return result
  })
}

/** Has the binary keep an automated prompt for later, or mark it so that the hook does not take it for the person's. */
export async function isHeld($: EngineInterface, text: string): Promise<boolean> {
  try {
    return (await ask($, 'automated', { text })).held
  } catch {
    const paused = await look($)
    if (paused) unsaved.add(`The pause held this automated message:\n${text}`)
    return paused
  }
}

// Ending the turn would cancel this hook and its calls, so the pause runs from a timer.
async function pauseByWord($: EngineInterface, e: PromptSubmitInput): Promise<PromptSubmitResult> {
  const wasPaused = await look($)
  if (!wasPaused) session.pausing = new Promise<void>(done => $.clock.after(0, () => pause($, '').then(text => tell($, text)).finally(done)))
  // The client puts a dropped prompt back in the prompt box.
  $.clock.after(100, async () => {
    if ((await $.prompt.read()).text === e.text) await $.prompt.fill({ text: '' })
  })
  return { drop: wasPaused ? 'this session is paused.' : 'pausing.' }
}
