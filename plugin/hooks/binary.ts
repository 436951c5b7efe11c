import type { EngineInterface } from 'claude-code'

/** The requests of `checkpoint mod`, each with what it takes and what it answers. */
type Requests = {
  hello: [{}, Watched]
  command: [{ name: string; args: string }, { text: string }]
  automated: [{ text: string }, { held: boolean }]
  held: [{}, { text: string }]
  release: [{}, {}]
  checkpoints: [{}, { checkpoints: Checkpoint[] }]
  offer: [{ call: string; route: 'load' | 'cut'; held: string[] }, {}]
  swap: [{ call: string }, Swap]
  swapped: [{ typed: string[] }, { handoff: string; before: string }]
  abandon: [{ text: string }, { text: string }]
  reset: [{ args: string }, { session: string; warnings?: string[] }]
}

export type Watched = { markers: { session: string; all: string; resumed: string }; faults: string[] }
export type Checkpoint = { id: string; label: string; detail: string }
export type Swap = { route: 'hand' | 'load' | 'cut'; name: string; fork: string; after_call: string }

// A restore or a first snapshot can take minutes.
const timeoutMs = 10 * 60 * 1000

/** Asks the binary, for the present session unless another is named. It rejects with a message for the person. */
export async function ask<Op extends keyof Requests>($: EngineInterface, op: Op, input: Requests[Op][0], sessionId?: string): Promise<Requests[Op][1]> {
  const stdin = JSON.stringify({ ...input, session: sessionId ?? (await $.session.id()) })
  const { exitCode, stdout, stderr } = await $.process.run([`${$.plugin.root}/bin/checkpoint`, 'mod', op], { stdin, timeoutMs })
  if (exitCode !== 0) throw new Error(stderr.trim().replace(/^checkpoint: /, '') || `the binary exited with ${exitCode}`)
  return JSON.parse(stdout)
}

/** Runs /check:NAME and returns what to show, whether or not it worked. */
export function command($: EngineInterface, name: string, args = ''): Promise<string> {
  return ask($, 'command', { name, args }).then(
    ({ text }) => text,
    error => `The ${name} failed: ${reason(error)}\nRun \`checkpoint doctor\` in a terminal.`,
  )
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
