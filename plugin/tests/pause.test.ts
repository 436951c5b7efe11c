import { expect, test } from 'claude-code/testing'
import { markers, run, start, submit } from './world'

test('/check-pause ends the turn and shows the pause until /check-resume', async ($, on) => {
  const world = await start($, on)
  await $.turn.start({ turnId: 't1', text: 'work' })
  expect((await run($, 'check-pause', 'now')).text).toBe('Stopped the running turn.\ndid pause')
  expect(world.aborted).toEqual(['t1'])
  expect(world.requests.at(-1)).toEqual({ op: 'command', name: 'pause', args: 'now', session: 'first' })
  expect(world.status).toContain('paused')
  await run($, 'check-resume')
  expect(world.status).toBeUndefined()
})

test('a pause that fails is not shown as one', async ($, on) => {
  const world = await start($, on, { command: () => new Error('checkpoint: the disk is gone') })
  expect((await run($, 'check-pause')).text).toContain('The pause failed: the disk is gone')
  expect(world.status).toBeUndefined()
})

test('only the person runs the commands', async ($, on) => {
  const world = await start($, on)
  world.files.add(markers.session)
  await run($, 'check-resume', '', { kind: 'scheduled-trigger' })
  expect(world.files.has(markers.session)).toBe(true)
})

test('a pause of all sessions ends the turn within 0.1 s, unless this one has resumed', async ($, on) => {
  const world = await start($, on)
  world.files.add(markers.all).add(markers.resumed)
  await $.turn.start({ turnId: 't1', text: 'work' })
  await world.clock.advance(1000)
  expect(world.aborted).toEqual([])
  world.files.delete(markers.resumed)
  await world.clock.advance(100)
  expect(world.aborted).toEqual(['t1'])
})

test('an idle session starts no process, except to greet a new session id', async ($, on) => {
  const world = await start($, on)
  await world.clock.advance(5000)
  world.id = 'second'
  await world.clock.advance(5000)
  expect(world.requests).toEqual([{ op: 'hello', session: 'first' }, { op: 'hello', session: 'second' }])
})

test('an automated prompt is marked, or held during a pause', async ($, on) => {
  const world = await start($, on)
  await submit($, 'tick', { kind: 'scheduled-trigger' })
  expect(world.requests).toContainEqual({ op: 'automated', text: 'tick', session: 'first' })
  world.files.add(markers.session)
  expect((await submit($, 'pause', { kind: 'task-notification' })).drop).toContain('when you resume')
  expect(world.prompts.map(prompt => prompt.text)).toEqual(['tick'])
})

test('an automated prompt is held even if the binary fails', async ($, on) => {
  const world = await start($, on, { automated: () => new Error('no space left') })
  world.files.add(markers.session)
  expect((await submit($, 'tick', { kind: 'scheduled-trigger' })).drop).toBeDefined()
  await submit($, 'go on')
  expect(world.prompts[0]?.context?.join()).toContain('tick')
})

test("held prompts ride on the person's next message, and not on a command of ours", async ($, on) => {
  const world = await start($, on, { held: () => ({ text: 'HELD' }) })
  await submit($, '/check:status')
  expect(world.requests.map(request => request.op)).toEqual(['hello'])
  await submit($, 'go on')
  expect(world.prompts.map(prompt => prompt.context)).toEqual([undefined, ['HELD']])
  expect(world.requests.at(-1)?.op).toBe('release')
})

test('the word pause pauses once, however often it is submitted', async ($, on) => {
  const world = await start($, on)
  await submit($, 'Pause!')
  const again = submit($, 'Pause!')
  await world.clock.advance(200)
  await again
  await submit($, 'pause the video')
  expect(world.requests.filter(request => request.name === 'pause')).toHaveLength(1)
  expect(world.prompts.map(prompt => prompt.text)).toEqual(['pause the video'])
})
