// The client and the binary as the mod sees them, in memory.
import type { On, PromptOrigin } from 'claude-code'
import { mock, type Engine } from 'claude-code/testing'

export const markers = { session: '/gate/paused', all: '/gate/all', resumed: '/gate/resumed' }
export const person: PromptOrigin = { kind: 'composer' }

type Request = { op: string } & Record<string, unknown>

export async function start($: Engine, on: On, answers: Record<string, (request: Request) => unknown> = {}) {
  const world = {
    clock: mock.clock(on),
    id: 'first',
    files: new Set<string>(),
    requests: [] as Request[],
    aborted: [] as string[],
    logged: [] as string[],
    prompts: [] as { text: string; context?: readonly string[] }[],
    status: undefined as string | undefined,
    /** Why each of the next loads is refused. */
    refusals: [] as string[],
  }
  const binary: typeof answers = {
    hello: () => ({ markers, faults: ['/fault'] }),
    automated: () => ({ held: world.files.has(markers.session) }),
    held: () => ({ text: '' }),
    command: ({ name }) => {
      if (name === 'pause') world.files.add(markers.session)
      if (name === 'resume') world.files.delete(markers.session)
      return { text: `did ${name}` }
    },
    ...answers,
  }
  on('process.run', (_, e) => {
    const request = { op: e.argv[2], ...JSON.parse(e.init?.stdin ?? '{}') }
    world.requests.push(request)
    const answer = (binary[request.op] ?? (() => ({})))(request)
    const failed = answer instanceof Error
    const output = { stdout: JSON.stringify(answer), stderr: failed ? answer.message : '', isStdoutTruncated: false, isStderrTruncated: false }
    return { value: { exitCode: failed ? 1 : 0, ...output } }
  })
  on('fs.exists', (_, e) => ({ value: world.files.has(e.path) }))
  on('session.id', () => ({ value: world.id }))
  on('command.register', (_, e) => ({ value: { command: e.name } }))
  on('turn.abort', (_, e) => ({ value: void world.aborted.push(e.turnId) }))
  on('ui.status', (_, e) => ({ value: void (world.status = e.text) }))
  on('ui.log', (_, e) => ({ value: void world.logged.push(e.text) }))
  on('prompt.read', () => ({ value: { text: '', cursor: 0 } }))
  on('session.start', (_, e) => ({ cwd: e.cwd }))
  on('turn.start', (_, e) => ({ turnId: e.turnId }))
  on('turn.complete', () => ({ text: '' }))
  on('prompt.submit', (_, e) => {
    world.prompts.push({ text: e.text, context: e.context })
    return { text: e.text }
  })
  // Only the client itself can answer that a session has been loaded, so e2e/ tests that.
  on('session.load', () => ({ skip: world.refusals.shift() ?? 'a dialog is open' }))
  await $.session.start({ cwd: '/shop', surface: 'terminal', isInteractive: true })
  return world
}

export function run($: Engine, command: string, args = '', origin = person) {
  return $.command.run({ command, args, origin, presentation: { isFullscreen: false, columns: 80 } })
}

export function submit($: Engine, text: string, origin = person) {
  return $.prompt.submit({ text, origin, wait: false })
}
