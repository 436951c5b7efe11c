// The mod: what only code inside Claude Code can do. Every decision that can be the binary's is the binary's.
import type { Register } from 'claude-code'
import { answerCommands, declareCommands } from './commands'
import { drawPane } from './pane'
import { screenPrompts } from './prompts'
import { offerResets, resetIfDue, setAsideIfResetting } from './reset'
import { session } from './session'
import { drawLabel, turnBegan, watch } from './watch'

export const register: Register = on => {
  on('session.start', async ($, e, next) => {
    session.canLoad = e.isInteractive && e.surface === 'terminal'
    await declareCommands($)
    await watch($)
    return next(e)
  })

  on('turn.start', async ($, e, next) => {
    if (!e.agentId && !(await setAsideIfResetting($, e))) turnBegan($, e.turnId)
    return next(e)
  })

  on('turn.complete', async ($, e, next) => {
    if (!e.agentId) {
      session.turn = undefined
      await resetIfDue($)
    }
    return next(e)
  })

  answerCommands(on)
  screenPrompts(on)
  offerResets(on)
  drawLabel(on)
  drawPane(on)
}
