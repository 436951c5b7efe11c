// Swaps the live conversation after reset_to_checkpoint. The binary prepares the swap and writes the handoff.
import type { EngineInterface, On, SessionMessage, TurnStartInput } from 'claude-code'
import { ask, reason, type Swap } from './binary'
import { isHeld, isPerson } from './prompts'
import { session, tell } from './session'
import { look } from './watch'

const toolPrefix = 'mcp__plugin_check_checkpoint__'
const loadAttempts = 100
/** The client's refusals of a load that pass by themselves. A queued message's turn can cause either. */
const busy = /a turn is running|holds the conversation/

type Reset = Swap & {
  from: string
  begun?: true
  /** Prompts whose turns would have run in the old conversation. */
  typed: string[]
  automated: string[]
}

let reset: Reset | undefined
let cutting: { after: string; done?: true } | undefined

export function offerResets(on: On) {
  on('tool.run', { tool: /^mcp__plugin_check_checkpoint__reset_to_checkpoint$/ }, async ($, e, next) => {
    const call = e.tool_use_id
    if (e.agentId || !call || reset) return next(e)
    const held = session.canLoad ? [] : checkpointCalls(await $.session.messages())
    await ask($, 'offer', { call, route: session.canLoad ? 'load' : 'cut', held })
    const result = await next(e)
    const swap = await ask($, 'swap', { call })
    if (swap.route === 'hand' || result.deny !== undefined || result.isError) return result
    reset = { ...swap, from: await $.session.id(), typed: [], automated: [] }
    return { ...result, isEnd: true }
  })

  on('session.compact', ($, e, next) => {
    if (!cutting || e.agentId) return next(e)
    const messages = upTo(e.messages, cutting.after)
    if (messages.length === 0) return { skip: 'the checkpoint is no longer in the conversation' }
    cutting.done = true
    return { messages }
  })

  on('command.run', { command: 'check:reset' }, async ($, e, next) => {
    if (!session.canLoad || !isPerson(e) || e.args.trim() === '') return next(e)
    try {
      const from = await $.session.id()
      const fork = await ask($, 'reset', { args: e.args })
      $.clock.after(1, async () => {
        const failure = await load($, fork.session).then(() => '', reason)
        const outcome = failure
          ? `Nothing has been reset yet: ${failure}. To finish, type /resume ${fork.session}`
          : `Reset the conversation. Claude gets the handoff with your next message. The old one: claude --resume ${from}`
        tell($, [outcome, ...(fork.warnings ?? [])].join('\n'))
      })
      return {}
    } catch (error) {
      return { text: reason(error), isTextDisplayOnly: true }
    }
  })
}

function checkpointCalls(messages: readonly SessionMessage[]): string[] {
  return messages.flatMap(message => message.toolUses.filter(use => use.tool === `${toolPrefix}checkpoint_context`).map(use => use.tool_use_id))
}

/** Returns the messages up to a call's result and those of the same reply, or none. */
function upTo(messages: readonly SessionMessage[], call: string): SessionMessage[] {
  let end = messages.findIndex(message => message.toolResults?.some(result => result.tool_use_id === call)) + 1
  while (end > 0 && messages[end]?.toolResults?.length) end++
  return messages.slice(0, end)
}

/** Stops a turn that a queued prompt starts before the swap, and keeps the prompt. */
export async function setAsideIfResetting($: EngineInterface, turn: TurnStartInput): Promise<boolean> {
  const byPerson = [...session.typed].some(text => turn.text.includes(text))
  session.typed.clear()
  if (!reset) return false
  if (turn.text !== '') (byPerson ? reset.typed : reset.automated).push(turn.text)
  await $.turn.abort({ turnId: turn.turnId })
  return true
}

/** Call it when the main conversation's turn completes. */
export async function resetIfDue($: EngineInterface) {
  const due = reset
  if (!due || due.begun) return
  due.begun = true
  // A load must wait for the turn to be over. A cut cannot: `claude -p` would have exited.
  if (due.route === 'load') $.clock.after(1, () => finish($, due))
  else await finish($, due)
}

async function finish($: EngineInterface, due: Reset) {
  const failure = await (due.route === 'load' ? load($, due.fork) : cut($, due.after_call)).then(() => '', reason)
  reset = undefined
  try {
    const { typed, automated } = due
    let prompt: string
    if (failure) {
      const { text } = await ask($, 'abandon', { text: failure }, due.from)
      prompt = [text, ...typed].join('\n\n')
    } else {
      const { handoff, before } = await ask($, 'swapped', { typed }, due.from)
      tell($, `Claude reset its context to "${due.name}". The conversation as it was: claude --resume ${before}`)
      prompt = handoff
    }
    const text = [prompt, ...automated].join('\n\n')
    if (!(await isHeld($, text))) await $.prompt.submit({ text, asUser: true })
  } catch (error) {
    tell($, `The reset ${failure ? `failed (${failure})` : 'was made'}, but Claude could not be told: ${reason(error)}`)
  }
  await look($)
}

async function load($: EngineInterface, id: string) {
  for (let attempt = 1; ; attempt++) {
    const why = await $.session.load({ id }).then(({ skip }) => skip, reason)
    if (why === undefined) return
    if (attempt === loadAttempts || !busy.test(why)) throw new Error(why)
    await $.clock.sleep(100)
  }
}

async function cut($: EngineInterface, after: string) {
  const mine = (cutting = { after } as NonNullable<typeof cutting>)
  try {
    const { text } = await $.command.run({ command: 'compact' })
    if (!mine.done) throw new Error(text || 'the client did not let the conversation be cut')
  } finally {
    cutting = undefined
  }
}
