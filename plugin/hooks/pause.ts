import type { EngineInterface } from 'claude-code'
import { command } from './binary'
import { session } from './session'
import { look, stopTurn } from './watch'

/** Ends the turn while the binary closes the gate, and returns what to tell the person. */
export async function pause($: EngineInterface, args: string): Promise<string> {
  const elsewhere = args.split(/\s+/).some(word => word !== '' && word !== 'now' && word !== 'all' && !word.startsWith('-'))
  const stopping = elsewhere ? false : stopTurn($)
  const closing = command($, 'pause', args)
  session.pausing = closing
  const text = await closing
  session.pausing = undefined
  await look($)
  return (await stopping) ? `Stopped the running turn.\n${text}` : text
}

export async function resume($: EngineInterface, args: string): Promise<string> {
  await session.pausing
  const text = await command($, 'resume', args)
  await look($)
  return text
}
