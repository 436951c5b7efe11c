import type { On } from 'claude-code'
import { expect, test, type Engine } from 'claude-code/testing'
import { markers, start, submit } from './world'

const tool = 'mcp__plugin_check_checkpoint__reset_to_checkpoint'

async function startReset($: Engine, on: On, route = 'load', agentId?: string) {
  on('tool.run', () => ({ result: 'ready' }))
  const world = await start($, on, {
    swap: () => ({ route, name: 'oriented', fork: 'fork', after_call: 'call0' }),
    abandon: ({ text }) => ({ text: `FAILED ${text}` }),
  })
  await $.turn.start({ turnId: 't1', text: 'work' })
  const result = await $.tool.run({ tool, tool_use_id: 'call1', agentId })
  return { world, result }
}

function complete($: Engine, turnId: string) {
  return $.turn.complete({ turnId, answer: '', durationMs: 1, isAborted: false, reason: 'answer' })
}

test('a reset waits out a queued turn, and a load that then fails loses nothing', async ($, on) => {
  const { world, result } = await startReset($, on)
  expect(result).toMatchObject({ isEnd: true })
  await submit($, 'use tabs')
  world.refusals.push('a turn, a dialog or another machine holds the conversation; it is swapped between turns', 'a turn is running')
  await complete($, 't1')
  await $.turn.start({ turnId: 't2', text: 'use tabs' })
  await complete($, 't2')
  await world.clock.advance(300)
  expect(world.aborted).toEqual(['t2'])
  expect(world.prompts.map(prompt => prompt.text)).toEqual(['use tabs', 'FAILED a dialog is open\n\nuse tabs'])
})

test('a pause during a reset starts no turn', async ($, on) => {
  const { world } = await startReset($, on)
  await complete($, 't1')
  world.files.add(markers.session)
  await world.clock.advance(300)
  expect(world.requests).toContainEqual({ op: 'automated', text: 'FAILED a dialog is open', session: 'first' })
  expect(world.prompts).toEqual([])
})

test('a reset that is left to the person does not end the turn', async ($, on) => {
  const { result } = await startReset($, on, 'hand')
  expect(result).toEqual({ result: 'ready' })
})

test("a subagent's call is offered nothing", async ($, on) => {
  const { world, result } = await startReset($, on, 'load', 'helper')
  expect(result).toEqual({ result: 'ready' })
  expect(world.requests.map(request => request.op)).toEqual(['hello'])
})
